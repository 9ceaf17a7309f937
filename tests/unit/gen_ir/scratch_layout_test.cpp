#include <gmock/gmock.h>

#include <string>

#include "tests/unit/gen_ir/fixture.h"

namespace genvk::ir {
namespace {

std::string use(const std::string& variable) {
  return "store_variable %a, %b [" + variable + "]\n%x" + variable + " = load_variable %b [" +
         variable + "]\nkeep %x" + variable + "\n";
}

std::string discard(const std::string& variable) {
  return "store_variable undef, undef [" + variable + "]\n";
}

uint32_t scratch_of(const std::string& text) {
  Shader shader = shader_from("variables 400 400\n" + text);
  lower_variables(shader, {});
  verify(shader);
  return shader.scratch_bytes;
}

std::string in_loop(const std::string& body) {
  return "loop\n%t = ult %lane, %a\nbreak_if %t\n" + body + "end_loop\n";
}

TEST(ScratchLayout, ArraysThatAreNeverLiveTogetherShare) {
  EXPECT_EQ(scratch_of(use("0") + use("1")), 400);
  EXPECT_EQ(scratch_of("store_variable 0, %a [1]\n" + use("0") + use("1")), 800);
}

TEST(ScratchLayout, ALoopCarriesAnArrayUnlessItDiscardsIt) {
  EXPECT_EQ(scratch_of(in_loop(use("0") + use("1"))), 800);
  EXPECT_EQ(scratch_of(in_loop(discard("0") + use("0") + use("1"))), 800);
  EXPECT_EQ(scratch_of(in_loop(discard("0") + discard("1") + use("0") + use("1"))), 400);
}

TEST(ScratchLayout, ADiscardThatLanesMaySkipEndsNothing) {
  const std::string maybe = "if %t\n" + discard("0") + "else\nend_if\n";
  EXPECT_EQ(scratch_of(in_loop(maybe + discard("1") + use("0") + use("1"))), 800);
}

TEST(UnrollLoops, ACopyOfWhichLittleIsReadNeedsNoScratch) {
  const auto scratch_when_read_at = [](const std::string& offset) {
    Shader shader = shader_from(R"(variables 1024
      loop
        %i = phi 0, %next
        %done = uge %i, 1024
        break_if %done
        %word = load_shared %i
        store_variable %i, %word [0]
        %next = iadd %i, 4
      end_loop
      %x = load_variable )" + offset +
                                " [0]\nkeep %x");
    unroll_loops(shader, {});
    lower_variables(shader, {});
    return shader.scratch_bytes;
  };
  EXPECT_EQ(scratch_when_read_at("40"), 0);
  EXPECT_EQ(scratch_when_read_at("%a"), 1024);
}

TEST(PromoteVariables, ADiscardStopsAValueFromComingRoundALoop) {
  Shader shader = shader_from("variables 4\n" + in_loop(discard("0") + R"(
      %y = load_variable 0 [0]
      keep %y
      store_variable 0, %a [0]
      )"));
  promote_variables(shader, {});
  for (const Value value : shader.function) EXPECT_NE(shader.function.op(value), Op::Phi);
  EXPECT_TRUE(shader.variables.empty());
}

}  // namespace
}  // namespace genvk::ir
