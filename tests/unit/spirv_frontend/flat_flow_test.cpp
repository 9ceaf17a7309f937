// Long flat shapes, which must neither count as nesting nor become it.

#include <fmt/format.h>

#include <algorithm>

#include "gen_ir/passes.h"
#include "tests/unit/spirv_frontend/fixture.h"

namespace genvk::spirv {
namespace {

using testing::ElementsAre;

int depth_of(const ir::Function& function) {
  int depth = 0;
  int deepest = 0;
  for (const ir::Value value : function) {
    depth += static_cast<int>(function.op(value) == ir::Op::If);
    depth -= static_cast<int>(function.op(value) == ir::Op::EndIf);
    deepest = std::max(deepest, depth);
  }
  return deepest;
}

/// Counts %x down in `steps` steps. `leave` has the number of the step as {0}, and that of the next
/// as {1}, and must go on at %b{1} unless %c{0} holds.
std::string count_down(int steps, const char* leave) {
  std::string text = "%y0 = OpCopyObject %uint %x\nOpBranch %b0\n";
  for (int i = 0; i < steps; ++i) {
    text += fmt::format(R"(%b{0} = OpLabel
                           %c{0} = OpIEqual %bool %y{0} %u0
                           %y{1} = OpISub %uint %y{0} %u1
                           )",
                        i, i + 1);
    text += fmt::format(fmt::runtime(leave), i, i + 1);
  }
  return text + fmt::format("%b{0} = OpLabel\nOpStore %cell %y{0}\n", steps);
}

void expect_flat_count_down(const std::string& body) {
  ir::Shader shader = compile({.body = body});
  ir::promote_variables(shader, {});
  ir::verify(shader);
  EXPECT_LT(depth_of(shader.function), 40);
  EXPECT_THAT(run(shader, {0, 15, 16, 17, 33, 4199, 4200, 4207}),
              ElementsAre(0, 15, 16, 17, 33, 4199, 0, 7));
}

TEST(FlatFlow, ARunOfReturnsStaysFlat) {
  expect_flat_count_down(count_down(4200, R"(OpSelectionMerge %b{1} None
                                             OpBranchConditional %c{0} %r{0} %b{1}
                                             %r{0} = OpLabel
                                             OpReturn
                                             )") +
                         "OpReturn");
}

TEST(FlatFlow, ARunOfContinuesWithoutMergesStaysFlat) {
  expect_flat_count_down(R"(OpBranch %header
                            %header = OpLabel
                            OpLoopMerge %done %latch None
                            OpBranch %body
                            %body = OpLabel
                            )" +
                         count_down(4200, "OpBranchConditional %c{0} %latch %b{1}\n") +
                         R"(OpBranch %latch
                            %latch = OpLabel
                            OpBranchConditional %true %done %header
                            %done = OpLabel
                            OpReturn)");
}

TEST(FlatFlow, ElseIfIsNotNesting) {
  std::string body = count_down(4200, "OpBranchConditional %c{0} %end %b{1}\n");
  EXPECT_THAT(run(compile({.body = body + "OpBranch %end\n%end = OpLabel\nOpReturn"}),
                  {0, 1, 2, 3, 4, 4199, 4200, 4207}),
              ElementsAre(0, 1, 2, 3, 4, 4199, 0, 7));
}

}  // namespace
}  // namespace genvk::spirv
