#include "gen_ir/work/work.h"

#include <array>

#include "abi/arguments.h"
#include "tests/unit/gen_ir/fixture.h"

namespace genvk::ir {
namespace {

/// In the text, %n is the first push constant, %loaded comes from memory, and %id is the global id.
abi::WorkEstimate estimate_of(const std::string& text) {
  return estimate_work(shader_from(R"(
    local_size 64 1 1
    %n = load_argument 0 [4]
    %loaded = load_buffer 0, 0
    %group = workgroup_id [0]
    %first = shl %group, 6
    %local = local_id [0]
    %id = iadd %first, %local
    )" + text));
}

double work_of(const abi::WorkEstimate& estimate, uint32_t n, uint32_t groups = 1) {
  std::array<uint32_t, abi::argument::kSurfaceSizes / 4> arguments{n};
  arguments[abi::argument::kNumWorkgroups / 4] = groups;
  std::vector<abi::Interval> values;
  return abi::evaluate_work(estimate.terms, arguments, values);
}

/// The trip count of `for (i = start; ; i = next) if (done) break;`, to within one iteration. It is
/// how often one more store in the loop is counted.
double count_of(const std::string& before, const std::string& start, const std::string& next,
                const std::string& done, uint32_t n, uint32_t groups = 1) {
  const std::string store = "\n store_buffer 0, 0, %n";
  const auto work = [&](const std::string& inside, const std::string& after) {
    return work_of(
        estimate_of(before + "\n loop \n %i = phi " + start + ", %next \n %next = " + next +
                    inside + "\n" + done + "\n break_if %done \n end_loop" + after),
        n, groups);
  };
  return (work(store, "") - work("", "")) / (work("", store) - work("", ""));
}

TEST(EstimateWork, CountsByAnArgumentOf64Bits) {
  EXPECT_EQ(count_of("%wide = load_argument.b64 0 [8] \n %m = truncate %wide", "0", "iadd %i, 2",
                     "%done = uge %next, %m", 600),
            300);
}

TEST(EstimateWork, CountsByLiteralsAndPushConstants) {
  EXPECT_EQ(count_of("", "0", "iadd %i, 2", "%done = uge %next, 2000", 0), 1000);
  EXPECT_EQ(count_of("", "0", "iadd %i, 2", "%done = uge %next, %n", 600), 300);
  EXPECT_EQ(count_of("", "0", "iadd %i, 2", "%done = uge %next, %n", 0xfffffffe), 0x7fffffff);
  EXPECT_EQ(count_of("", "%n", "isub %i, 1", "%done = ieq %i, 0", 70), 71);
  EXPECT_EQ(count_of("%m = udiv %n, 7", "0", "iadd %i, 1", "%done = sge %next, %m", 700), 100);
  EXPECT_EQ(count_of("", "%n", "ushr %i, 1", "%done = ieq %next, 0", 700), 10);
}

TEST(EstimateWork, DoesNotCountOnAnExitThatTheCounterMovesAwayFrom) {
  EXPECT_EQ(
      count_of("", "0", "iadd %i, 1",
               "%skips = ieq %i, -1 \n %last = uge %next, %n \n %done = or.bool %skips, %last",
               4000),
      4000);
  EXPECT_EQ(count_of("%top = iadd %n, -1", "%top", "iadd %i, -1", "%done = uge %next, %n", 4000),
            4000);
  EXPECT_EQ(count_of("", "5", "iadd %i, 1", "%done = slt %next, %n", 0), abi::kAssumedIterations);
}

TEST(EstimateWork, TakesTheLongestInvocationOfTheGrid) {
  EXPECT_EQ(count_of("", "0", "iadd %i, 1", "%done = uge %next, %id", 0, 10), 639);
  const std::string stride = "%groups = num_workgroups [0] \n %all = imul %groups, 64";
  EXPECT_EQ(count_of(stride, "%id", "iadd %i, %all", "%done = uge %next, %n", 64000, 10), 100);
  EXPECT_EQ(
      count_of("%end = iadd %loaded, %n", "%loaded", "iadd %i, 1", "%done = uge %next, %end", 9),
      9);
}

TEST(EstimateWork, AssumesACountThatDependsOnMemory) {
  EXPECT_EQ(count_of("", "0", "iadd %i, 1", "%done = uge %next, %loaded", 0),
            abi::kAssumedIterations);
  EXPECT_EQ(count_of("%m = and %loaded, 15", "0", "iadd %i, 1", "%done = uge %next, %m", 0), 15);
  const auto with_early_exit = [](const std::string& bound) {
    return count_of("", "0", "iadd %i, 1",
                    "%found = ieq %loaded, 5 \n %last = uge %next, " + bound +
                        "\n %done = or.bool %found, %last",
                    1'000'000);
  };
  EXPECT_EQ(with_early_exit("10"), 10);
  EXPECT_EQ(with_early_exit("1000000"), abi::kAssumedIterations);
  EXPECT_EQ(with_early_exit("%n"), 1'000'000);
}

TEST(EstimateWork, LeavesOutTheLoopsOfAnArmThatNoInvocationTakes) {
  const abi::WorkEstimate tail = estimate_of(R"(
    %inside = ult %id, %n
    if %inside
    else
      loop
        %i = phi 0, %next
        %next = iadd %i, 1
        %done = uge %next, 100000
        break_if %done
      end_loop
    end_if)");
  EXPECT_LT(work_of(tail, 640, 10), 1000);
  EXPECT_GT(work_of(tail, 639, 10), 100000);
}

TEST(EstimateWork, KnowsALoopThatMayWaitForAnotherWorkgroup) {
  const auto loop_on = [](const std::string& load) {
    return estimate_of("loop \n %x = " + load +
                       " 0, 0 \n %done = ieq %x, 1 \n break_if %done \n end_loop");
  };
  EXPECT_TRUE(loop_on("load_buffer.volatile").may_spin);
  EXPECT_FALSE(loop_on("load_buffer").may_spin);
  EXPECT_TRUE(loop_on("load_buffer").is_data_dependent);
  EXPECT_FALSE(estimate_of("keep %n").is_data_dependent);
}

}  // namespace
}  // namespace genvk::ir
