// The three steps of emission, each on its own.
#include "codegen/emit/emit.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "codegen/machine/text.h"

namespace genvk::codegen {
namespace {

using enum hw::Opcode;
using testing::ElementsAre;

const std::string kCompare = "cmp(8) _:d, %1:d, 0:d ne flag=9\n";
const std::string kIfElse =
    kCompare + "if(8) flag=9 if\nelse(8)\nmov(8) %2:d, 0:d\nendif(8)\nmov(8) %2:d, 1:d\n";

Program thread(const std::string& text) {
  return parse_program(text + "end_of_thread(8) _:ud, %20:ud nomask");
}

MachineCode annotated(const Program& program, const hw::Traits& traits) {
  MachineCode code = lower_to_final_code(program, traits);
  annotate(code, traits);
  return code;
}

std::vector<Opcode> opcodes(const MachineCode& code) {
  std::vector<Opcode> found;
  for (const hw::Instruction& inst : code.instructions) found.push_back(inst.opcode);
  return found;
}

TEST(Lower, SplitsAWideInstructionIntoGroupsOfLanes) {
  const MachineCode code = lower_to_final_code(
      thread("value %2 size=128 align=128 at=640\nadd(32) %2:f, %1:f, 0:f\n"), hw::kSkylake);
  ASSERT_THAT(opcodes(code), ElementsAre(Add, Add, Send));
  EXPECT_THAT(code.origins, ElementsAre(0, 0, 1));
  EXPECT_EQ(code.instructions[1].channel_offset, 16);
  EXPECT_EQ(code.instructions[1].dst.reg, 22);
}

TEST(Lower, MathLeavesRoundToZeroOnlyWhereTheErratumHolds) {
  Program program = thread("mov(8) %2:f, %1:f\n");
  program.instructions[0].opcode = Math;
  program.instructions[0].math = hw::MathFunction::Sqrt;
  EXPECT_THAT(opcodes(annotated(program, hw::kIvyBridge)), ElementsAre(Math, Send));
  program.instructions.insert(program.instructions.begin(),
                              {.kind = Kind::SetFloatMode, .src = {literal(Type::UD, 0x70)}});
  EXPECT_THAT(opcodes(annotated(program, hw::kHaswell)), ElementsAre(Or, Math, Send));
  const MachineCode code = annotated(program, hw::kIvyBridge);
  ASSERT_THAT(opcodes(code), ElementsAre(Or, And, Math, Or, Send));
  EXPECT_EQ(code.instructions[1].src[1].immediate, 0xffffffcf);
  EXPECT_EQ(code.instructions[3].src[1].immediate, 0x30);
}

TEST(Annotate, AnElseJoinsAtANopOnlyWhereTheErratumHolds) {
  EXPECT_THAT(opcodes(annotated(thread(kIfElse), hw::kHaswell)),
              ElementsAre(Cmp, If, Else, Mov, Endif, Mov, Send));
  const MachineCode code = annotated(thread(kIfElse), hw::kBroadwell);
  EXPECT_THAT(opcodes(code), ElementsAre(Cmp, If, Else, Mov, Nop, Endif, Mov, Send));
  EXPECT_THAT(code.origins, ElementsAre(0, 1, 2, 3, 4, 4, 5, 6));
}

TEST(Annotate, AFlagIsReadAtTheEndIfABranchCanSkipItsReader) {
  const std::string write = "value %8 flag at=2\ncmp(8) _:d, %1:d, 1:d ne flag=8\n";
  const std::string read = "sel(8) %2:d, %1:d, 0:d flag=8 if\n";
  const std::string open = kCompare + "if(8) flag=9 if\n";
  const std::string close = "else(8)\nendif(8)\n";
  EXPECT_THAT(opcodes(annotated(thread(open + write + read + close), hw::kSkylake)),
              ElementsAre(Cmp, If, Cmp, Sel, Endif, Send));
  const MachineCode code = annotated(thread(write + open + read + close), hw::kSkylake);
  ASSERT_THAT(opcodes(code), ElementsAre(Cmp, Cmp, If, Sel, Endif, Mov, Send));
  EXPECT_EQ(code.instructions[5].src[0], hw::arf(hw::Arf::Flag, 1, 0, Type::UD, hw::kScalar));
}

TEST(Link, DistancesCountInsertedInstructionsButNotLabels) {
  const Program program = thread("loop(8)\n" + kIfElse + "break(8)\nendloop(8)\n");
  MachineCode code = annotated(program, hw::kSkylake);
  ASSERT_EQ(code.instructions[0].opcode, kLoopLabel);
  link_and_encode(code, program, hw::kSkylake);
  ASSERT_THAT(opcodes(code), ElementsAre(Cmp, If, Else, Mov, Nop, Endif, Mov, Break, While, Send));
  std::vector<int> jips, uips;
  for (const hw::Instruction& inst : code.instructions) {
    if (!inst.has(hw::kJip)) continue;
    jips.push_back(inst.jip / int{hw::kInstructionBytes});
    uips.push_back(inst.uip / int{hw::kInstructionBytes});
  }
  EXPECT_THAT(jips, ElementsAre(2, 2, 3, 1, -8));
  EXPECT_THAT(uips, ElementsAre(4, 3, 0, 1, 0));
}

}  // namespace
}  // namespace genvk::codegen
