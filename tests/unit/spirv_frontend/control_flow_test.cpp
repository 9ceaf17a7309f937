#include <fmt/format.h>

#include <random>

#include "gen_ir/passes.h"
#include "tests/unit/spirv_frontend/fixture.h"
#include "tests/unit/spirv_frontend/random_flow.h"

namespace genvk::spirv {
namespace {

using ir::Op;
using testing::ElementsAre;

const Words kCounting{0, 1, 2, 3, 4, 5, 6, 7};

TEST(ControlFlow, RandomStructuredFunctionsTakeTheRightPaths) {
  std::mt19937 random(1);
  for (uint32_t seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    const RandomFlow flow(seed);
    const Words module = assemble(flow.source());
    // Debian 12's validator wrongly refuses an unreachable switch that continues its loop, as in
    // seed 936.
    if (seed % 8 == 0) {
      ASSERT_EQ(validation_error(module), "");
    }
    ir::Shader shader = translate(module);
    for (int round = 0; round < 3; ++round) {
      ir::verify(shader);
      Words inputs(8);
      Words expected;
      for (uint32_t& input : inputs) expected.push_back(flow.evaluate(input = random()));
      ASSERT_EQ(run(shader, inputs), expected);
      // These shapes are also harder for the first passes than anything that glslang makes.
      ir::promote_variables(shader, {});
      ir::simplify(shader, {});
      ir::simplify_control_flow(shader, {});
    }
  }
}

TEST(ControlFlow, EarlyReturnBreakAndContinueNeedNoFlag) {
  const ir::Shader shader = compile({.body = R"(
      %skips = OpIEqual %bool %x %u7
      OpSelectionMerge %start None
      OpBranchConditional %skips %leave %start
      %leave = OpLabel
      OpReturn
      %start = OpLabel
      OpBranch %header
      %header = OpLabel
      %i = OpPhi %uint %u0 %start %next %latch
      %goes_on = OpULessThan %bool %i %u5
      OpLoopMerge %done %latch None
      OpBranchConditional %goes_on %body %done
      %body = OpLabel
      %is_two = OpIEqual %bool %i %u2
      OpSelectionMerge %second None
      OpBranchConditional %is_two %continue %second
      %continue = OpLabel
      OpBranch %latch
      %second = OpLabel
      %is_found = OpIEqual %bool %i %x
      OpSelectionMerge %latch_too None
      OpBranchConditional %is_found %break %latch_too
      %break = OpLabel
      OpBranch %done
      %latch_too = OpLabel
      OpBranch %latch
      %latch = OpLabel
      %next = OpIAdd %uint %i %u1
      OpBranch %header
      %done = OpLabel
      %y = OpIAdd %uint %i %u1
      OpStore %cell %y
      OpReturn)"});
  EXPECT_THAT(run(shader, kCounting), ElementsAre(1, 2, 6, 4, 5, 6, 6, 7));
  EXPECT_EQ(count(shader, Op::If), 3);
  EXPECT_EQ(count(shader, Op::Loop), 1);
  EXPECT_EQ(count(shader, Op::BreakIf), 2);
}

TEST(ControlFlow, LanesMeetAtAMergeThatSomeBypass) {
  const ir::Shader shader = compile({.body = R"(
      %is_low = OpULessThan %bool %x %u4
      OpSelectionMerge %merge None
      OpBranchConditional %is_low %low %merge
      %low = OpLabel
      OpSelectionMerge %stay None
      OpSwitch %x %stay 1 %leave 2 %leave
      %leave = OpLabel
      OpReturn
      %stay = OpLabel
      OpBranch %merge
      %merge = OpLabel
      %ballot = OpGroupNonUniformBallot %uvec4 %u3 %true
      %lanes = OpCompositeExtract %uint %ballot 0
      OpStore %cell %lanes
      OpReturn)"});
  EXPECT_THAT(run(shader, kCounting), ElementsAre(0xf9, 1, 2, 0xf9, 0xf9, 0xf9, 0xf9, 0xf9));
}

TEST(ControlFlow, LanesThatFallThroughAndLeaveDoNotJoinThoseThatBreak) {
  const ir::Shader shader = compile({.body = R"(
      %is_odd = OpBitwiseAnd %uint %x %u1
      %is_low = OpULessThan %bool %x %u4
      OpSelectionMerge %merge None
      OpSwitch %is_odd %even 1 %odd
      %odd = OpLabel
      OpSelectionMerge %falls None
      OpBranchConditional %is_low %breaks %falls
      %breaks = OpLabel
      OpBranch %merge
      %falls = OpLabel
      OpBranch %even
      %even = OpLabel
      OpReturn
      %merge = OpLabel
      OpStore %cell %u9
      OpReturn)"});
  EXPECT_THAT(run(shader, kCounting), ElementsAre(0, 9, 2, 9, 4, 5, 6, 7));
}

TEST(ControlFlow, WideSelectorsAndUnreachableBlocks) {
  const ir::Shader shader = compile({.body = R"(
      %narrow = OpUConvert %ulong %x
      %wide = OpShiftLeftLogical %ulong %narrow %shift
      OpSelectionMerge %merge None
      OpSwitch %wide %merge 0x300000000 %three 3 %never
      %three = OpLabel
      OpBranch %merge
      %never = OpLabel
      OpUnreachable
      %orphan = OpLabel
      OpBranch %merge
      %merge = OpLabel
      %y = OpPhi %uint %u1 %entry %u9 %three %u5 %orphan
      OpStore %cell %y
      OpReturn)",
                                     .declarations = "%shift = OpConstant %uint 32"});
  EXPECT_THAT(run(shader, kCounting), ElementsAre(1, 1, 1, 9, 1, 1, 1, 1));
}

TEST(ControlFlow, ASpecializedConditionLeavesOnlyItsArm) {
  const Source source{.body = R"(
      OpSelectionMerge %merge None
      OpBranchConditional %flag %then %merge
      %then = OpLabel
      OpStore %cell %u9
      OpBranch %merge
      %merge = OpLabel
      OpReturn)",
                      .declarations = "%flag = OpSpecConstantFalse %bool",
                      .annotations = "OpDecorate %flag SpecId 4"};
  EXPECT_EQ(count(compile(source), Op::StoreBuffer), 0);
  const Specialization on[] = {{4, 1}};
  const ir::Shader shader = compile(source, {.specializations = on});
  EXPECT_EQ(count(shader, Op::StoreBuffer), 1);
  EXPECT_EQ(count(shader, Op::If), 0);
}

TEST(ControlFlow, LongChainsOfBlocksNeedNoStack) {
  Source source{.body = "OpBranch %b0\n"};
  for (int i = 0; i < 100000; ++i)
    source.body += fmt::format("%b{} = OpLabel\nOpBranch %b{}\n", i, i + 1);
  source.body += "%b100000 = OpLabel\nOpStore %cell %id\nOpReturn";
  EXPECT_EQ(run(compile(source), Words(8)), kCounting);
}

}  // namespace
}  // namespace genvk::spirv
