// What the optimizer may assume about results that the GPU computes.
#include "gen_ir/optimize/values/predict.h"

#include <string>
#include <vector>

#include "gen_ir/core/op_info.h"
#include "gen_ir/passes.h"
#include "tests/unit/gen_ir/fixture.h"

namespace genvk::ir {
namespace {

using enum Type;

enum class Knowledge { Unknown, Allowed, Reproduced };
using enum Knowledge;

struct Case {
  Op op;
  Type from;
  Type to;
  std::vector<uint64_t> operands;
  Knowledge expected;
};

void expect_knowledge(const std::string& controls, std::initializer_list<Case> cases) {
  const Shader shader = parse(controls);
  for (const Case& each : cases) {
    const auto result = predict(shader, {.op = each.op, .type = each.to}, each.from, each.operands);
    const Knowledge known = result && result->is_reproduced ? Reproduced : Allowed;
    EXPECT_EQ(result ? known : Unknown, each.expected)
        << info(each.op).name << " of " << std::hex << each.operands[0];
  }
}

constexpr uint64_t kOne = 0x3f800000;
constexpr uint64_t kThree = 0x40400000;
constexpr uint64_t kTiny = 0x1e3ce508;  // 1e-20
constexpr uint64_t kNan = 0x7fc00000;

TEST(Predict, OnlyDefinedIntegerResultsAreReproduced) {
  expect_knowledge("", {{Op::UDiv, B32, B32, {7, 2}, Reproduced},
                        {Op::UDiv, B32, B32, {7, 0}, Allowed},
                        {Op::SRem, B64, B64, {7, 0}, Allowed},
                        {Op::SDiv, B32, B32, {0x80000000, 0xffffffff}, Allowed},
                        {Op::Shl, B16, B16, {1, 15}, Reproduced},
                        {Op::Shl, B16, B16, {1, 16}, Allowed},
                        {Op::UBitExtract, B32, B32, {1, 30, 4}, Allowed}});
}

TEST(Predict, OnlyCorrectlyRoundedFloatResultsAreReproduced) {
  expect_knowledge("", {{Op::FAdd, B32, B32, {kOne, kTiny}, Reproduced},
                        {Op::FLt, B32, Bool, {kOne, kThree}, Reproduced},
                        {Op::UToF, B32, B32, {1}, Reproduced},
                        {Op::FDiv, B32, B32, {kThree, kOne}, Allowed},
                        {Op::FSqrt, B32, B32, {kOne}, Allowed},
                        {Op::FFma, B16, B16, {0x3c00, 0x3c00, 0x3c00}, Allowed},
                        {Op::FAdd, B32, B32, {kOne, kNan}, Allowed},
                        {Op::FMin, B32, B32, {0, 0x80000000}, Allowed}});
}

TEST(Predict, ConversionsOutOfRangeAreLeftToTheGpuExceptToDwords) {
  expect_knowledge("", {{Op::FToS, B32, B32, {0x7f000000}, Reproduced},
                        {Op::FToS, B32, B8, {0xc3000000}, Reproduced},  // -128
                        {Op::FToS, B32, B8, {0x43000000}, Unknown},
                        {Op::FToU, B32, B16, {0xbf800000}, Unknown},
                        {Op::FToS, B32, B64, {0x7f000000}, Unknown},
                        {Op::FToU, B32, B64, {kNan}, Unknown}});
}

TEST(Predict, DenormalsAreLeftToTheGpuUnlessTheyMustBeKept) {
  expect_knowledge("", {{Op::FMul, B32, B32, {kTiny, kTiny}, Unknown},
                        {Op::FLt, B32, Bool, {0, 1}, Unknown},
                        {Op::FAdd, B16, B16, {1, 1}, Unknown},
                        {Op::FToF, B16, B32, {1}, Allowed}});
  expect_knowledge("float_controls 4 0 0 0", {{Op::FMul, B32, B32, {kTiny, kTiny}, Allowed},
                                              {Op::FAdd, B64, B64, {1, 1}, Unknown}});
}

TEST(Predict, RoundingOneSizeTowardZeroRoundsThemAll) {
  expect_knowledge("float_controls 0 0 0 2", {{Op::FAdd, B32, B32, {kOne, kTiny}, Unknown},
                                              {Op::FToF, B64, B32, {0}, Unknown},
                                              {Op::FMax, B32, B32, {kOne, kThree}, Reproduced}});
}

/// for (i = 0; measure(float(i)) < bound; ++i), after unrolling and fusing.
Shader loop_until(const std::string& measure, const std::string& bound) {
  Shader shader =
      shader_from("loop\n%i = phi 0, %next\n%f = u_to_f %i\n" + measure + "\n%done = fge %x, " +
                  bound + "\nbreak_if %done\nkeep %i\n%next = iadd %i, 1\nend_loop");
  unroll_loops(shader, {});
  fuse_operations(shader, {});
  return shader;
}

TEST(Predict, NoLoopIsCountedByAnApproximateResult) {
  EXPECT_EQ(count(loop_until("%x = fdiv %f, 41.0", "4.0"), Op::Keep), 1);
  EXPECT_EQ(count(loop_until("%x = fsqrt %f", "10.0"), Op::Keep), 1);
  EXPECT_EQ(count(loop_until("%q = udiv 800, %i\n%x = u_to_f %q", "0.0"), Op::Keep), 1);
}

TEST(Predict, TheOperationsThatCountedALoopAreNeverFused) {
  const std::string line = "%p = fmul %f, 0.25\n%x = fadd %p, 0.125";
  const Shader counted = loop_until(line, "50.0");
  EXPECT_EQ(count(counted, Op::Keep), 4);
  EXPECT_EQ(count(counted, Op::FFma), 0);
  EXPECT_EQ(count(loop_until(line, "%a"), Op::FFma), 1);
}

TEST(Predict, NoRuleKeepsADenormalThatMustBeFlushed) {
  const std::string flush = "float_controls 0 4 0 0\n";
  expect_rewrite(simplify, flush + "%n = fneg %a\n%x = fneg %n\nkeep %x",
                 flush + "%x = fmul %a, 1.0\nkeep %x");
  expect_rewrite(simplify, flush + "%x = fneg 1\nkeep %x", flush + "keep 0x80000000");
  expect_unchanged(simplify, flush + "%m = fmul %a, 1e-30\n%x = fmul %m, 1e20\nkeep %x");
  expect_unchanged(simplify, "%m = fmul %a, 1e-40\n%x = fmul %m, 1e20\nkeep %x");
}

}  // namespace
}  // namespace genvk::ir
