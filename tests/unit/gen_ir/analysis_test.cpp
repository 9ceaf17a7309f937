#include <gmock/gmock.h>

#include "gen_ir/analysis/linear_form.h"
#include "gen_ir/analysis/uniformity.h"
#include "gen_ir/analysis/value_defs.h"
#include "tests/unit/gen_ir/fixture.h"

namespace genvk::ir {
namespace {

using testing::ElementsAre;

// Blocks: 0 if 1 else 2 end_if 3 loop 4 break_if 5 end_loop 6.
constexpr std::string_view kBranchThenLoop = "if true\nelse\nend_if\nloop\nbreak_if true\nend_loop";
constexpr Value kFirstWrite{101};
constexpr Value kSecondWrite{102};

Definition reaching_entry(const ReachingDefinitions& reaching, uint32_t block,
                          uint32_t location = 0) {
  return ReachingDefinitions::find(reaching.at_entry(block), location).definition;
}

TEST(Cfg, ListsPredecessorsInTheOrderOfPhiOperands) {
  const Cfg cfg(parse(kBranchThenLoop).function);
  ASSERT_EQ(cfg.block_count(), 7);
  EXPECT_THAT(cfg.predecessors(2), ElementsAre(0));
  EXPECT_THAT(cfg.predecessors(3), ElementsAre(1, 2));
  EXPECT_THAT(cfg.predecessors(4), ElementsAre(3, 5));
  EXPECT_THAT(cfg.predecessors(6), ElementsAre(4));
  const Dominance dominance(cfg);
  EXPECT_TRUE(dominance.dominates(4, 6));
  EXPECT_FALSE(dominance.dominates(5, 6));
  EXPECT_FALSE(dominance.dominates(1, 3));
}

TEST(ValueDefs, ADefinitionCrossesBlocksThatDoNotTouchIt) {
  const Cfg cfg(parse(kBranchThenLoop).function);
  const std::vector<LocationAccess> accesses{{0, 0, kFirstWrite}, {3, 0}};
  const Liveness liveness(cfg, 1, accesses);
  for (uint32_t block = 0; block < 7; ++block) {
    EXPECT_EQ(liveness.live_out.contains(block, 0), block < 3) << block;
    EXPECT_EQ(liveness.live_in.contains(block, 0), block >= 1 && block <= 3) << block;
  }
  EXPECT_EQ(reaching_entry(ReachingDefinitions(cfg, 1, accesses), 3), (Definition{0, kFirstWrite}));
}

TEST(ValueDefs, ADefinitionPassesThroughALoopUnmerged) {
  const Cfg cfg(parse(kBranchThenLoop).function);
  const std::vector<LocationAccess> accesses{{0, 0, kFirstWrite}, {6, 0}};
  EXPECT_TRUE(Liveness(cfg, 1, accesses).live_out.contains(5, 0));
  EXPECT_EQ(reaching_entry(ReachingDefinitions(cfg, 1, accesses), 6), (Definition{0, kFirstWrite}));
}

TEST(ValueDefs, ADefinitionComesRoundALoop) {
  const Cfg cfg(parse(kBranchThenLoop).function);
  const std::vector<LocationAccess> accesses{{0, 70, kFirstWrite}, {5, 70, kSecondWrite}, {6, 70}};
  const ReachingDefinitions reaching(cfg, 71, accesses);
  EXPECT_EQ(reaching_entry(reaching, 6, 70), Definition{.block = 4});
  EXPECT_TRUE(reaching.at_entry(5).empty());
  EXPECT_EQ(reaching.at_exit(5)[0].definition, (Definition{5, kSecondWrite}));
}

TEST(PromoteVariables, CarriesAValueAcrossIdleBlocksWithoutAPhi) {
  expect_rewrite(promote_variables, R"(variables 4
    store_variable 0, %a [0]
    %t = ult %lane, %b
    if %t
      keep 1
    else
    end_if
    loop
      break_if %t
    end_loop
    %x = load_variable 0 [0]
    keep %x)",
                 R"(
    %t = ult %lane, %b
    if %t
      keep 1
    else
    end_if
    loop
      break_if %t
    end_loop
    keep %a)");
}

TEST(PromoteVariables, CarriesAValueRoundNestedLoops) {
  expect_rewrite(promote_variables, R"(variables 8
    store_variable 4, 0 [0]
    loop
      %x = load_variable 4 [0]
      %t = uge %x, %a
      break_if %t
      loop
        break_if %t
        store_variable 4, %b [0]
      end_loop
    end_loop
    %y = load_variable 4 [0]
    keep %y)",
                 R"(
    loop
      %x = phi 0, %inner
      %t = uge %x, %a
      break_if %t
      loop
        %inner = phi %x, %b
        break_if %t
      end_loop
    end_loop
    keep %x)");
}

TEST(PromoteVariables, LeavesWhatIsIndexedOrPunned) {
  expect_unchanged(promote_variables,
                   "variables 8\nstore_variable 0, %a [0]\n%x = load_variable %b [0]\nkeep %x");
  expect_unchanged(promote_variables,
                   "variables 4\nstore_variable 0, %a [0]\n%x = load_variable.b8 1 [0]\nkeep %x");
  expect_rewrite(promote_variables, "variables 64\nstore_variable %a, %b [0]", "");
}

/// A letter for each operand of the last instruction: u for uniform there, v for varying.
std::string uniformity_of_kept(std::string_view text) {
  const Shader shader = shader_from(text);
  const Uniformity uniformity(shader.function);
  std::string letters;
  for (Value value : shader.function.operands(shader.function.last())) {
    letters += uniformity.is_uniform_at(value, shader.function.last()) ? 'u' : 'v';
  }
  return letters;
}

TEST(Uniformity, FollowsOperandsMemoryAndSubgroupOperations) {
  EXPECT_EQ(uniformity_of_kept(R"(
    %sum = iadd %a, %lane
    %fixed = load_shared %a
    %own = load_scratch 0
    %old = atomic_shared 0, 1 [add]
    %all = reduce %lane [iadd]
    %some = reduce %a [iadd, 4]
    %one = shuffle %lane, %a
    %each = shuffle %a, %lane
    keep %sum, %fixed, %own, %old, %all, %some, %one, %each)"),
            "vuvvuvuv");
}

TEST(Uniformity, APhiVariesWithItsBranch) {
  const auto joined = [](std::string_view operand) {
    return uniformity_of_kept("%t = ult " + std::string(operand) +
                              ", 4\nif %t\nelse\nend_if\n%p = phi 1, 2\nkeep %p");
  };
  EXPECT_EQ(joined("%a"), "u");
  EXPECT_EQ(joined("%lane"), "v");
}

constexpr std::string_view kDivergentLoop = R"(
    loop
      %i = phi 0, %next
      %next = iadd %i, 1
      %t = ieq %i, %lane
      if %t
        break_if true
      else
      end_if
    end_loop
)";

TEST(Uniformity, ACounterVariesOnceLanesHaveLeftAtDifferentTimes) {
  EXPECT_EQ(uniformity_of_kept(std::string(kDivergentLoop) + "%x = ineg %next\nkeep %next, %x, %a"),
            "vvu");
}

TEST(CloseLoops, GivesPhisToUniformValuesAlone) {
  const std::string loop(kDivergentLoop);
  expect_rewrite(close_loops, loop + "keep %next, %t", loop + "%out = phi %next\nkeep %out, %t");
  expect_unchanged(
      close_loops,
      "loop\n%i = phi 0, %n\n%n = iadd %i, 1\n%t = ieq %n, %a\nbreak_if %t\nend_loop\nkeep %n");
}

TEST(Ranges, FollowsBuiltInsThroughArithmetic) {
  const Shader shader = parse(R"(local_size 20 1 1
    %x = local_id [0]
    %y = shl %x, 2
    %z = iadd %y, 8
    %w = isub %z, 9)");
  const Target target;
  Ranges ranges(shader, target);
  ranges.update_all();
  const Range sum = ranges[nth_value(shader.function, 3)];
  EXPECT_EQ(sum.min, 8);
  EXPECT_EQ(sum.max, 84);
  EXPECT_EQ(sum.trailing_zeros(), 2);
  EXPECT_FALSE(ranges.is_non_negative(nth_value(shader.function, 4)));
}

TEST(LinearForm, SeesOneBaseInDifferentExpressions) {
  const Shader shader = parse(R"(
    %a = pushed [0]
    %b = pushed [4]
    %sum = iadd %a, %b
    %first = shl %sum, 3
    %later = iadd %b, -1
    %left = imul %later, 8
    %right = shl %a, 3
    %second = iadd %left, %right)");
  const Target target;
  const Ranges ranges(shader, target);
  const LinearForm first = linear_form(shader.function, ranges, nth_value(shader.function, 4));
  const LinearForm second = linear_form(shader.function, ranges, nth_value(shader.function, 8));
  EXPECT_EQ(first.base, second.base);
  EXPECT_EQ(second.offset - first.offset, -8);
  EXPECT_EQ(first.base_trailing_zeros, 3);
}

}  // namespace
}  // namespace genvk::ir
