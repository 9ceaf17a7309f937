// Each rule of the machine IR's verifier, with a program that breaks it.
#include "codegen/machine/verify.h"

#include <gmock/gmock.h>

#include <stdexcept>
#include <string>

#include "codegen/machine/text.h"

namespace genvk::codegen {
namespace {

/// Two registers that every test may read, and the saved r0.
const std::string kInputs =
    "value %1 size=64 align=32 arrives at=32\nvalue %20 size=32 align=32 arrives at=4064\n";
const std::string kCompare = "cmp(8) _:d, %1:d, 0:d ne flag=9\n";
const std::string kSelect = "sel(8) %2:d, %1:d, 0:d flag=9 if\n";
const std::string kIf = kCompare + "if(8) flag=9 if\n";

/// The verifier's complaint, or nothing.
std::string complaint(const Program& program, unsigned guarantees = 0,
                      const hw::Traits& traits = hw::kSkylake) {
  try {
    verify(program, traits, guarantees);
    return "";
  } catch (const std::logic_error& error) {
    return error.what();
  }
}

Program parsed(const std::string& text) { return parse_program(kInputs + text); }

void expect_broken(const std::string& text, const std::string& rule) {
  EXPECT_THAT(complaint(parsed(text)), testing::HasSubstr(rule)) << text;
}

/// The rule must hold only once `guarantee` is established.
void expect_broken_with(Guarantee guarantee, const std::string& text, const std::string& rule,
                        const hw::Traits& traits = hw::kSkylake) {
  EXPECT_EQ(complaint(parsed(text), 0, traits), "");
  EXPECT_THAT(complaint(parsed(text), guarantee, traits), testing::HasSubstr(rule)) << text;
}

TEST(Verify, AcceptsAWellFormedProgram) {
  EXPECT_EQ(complaint(parsed("loop(8)\n" + kIf + R"(
                        break(8)
                        else(8)
                        value %2 size=32 align=32 once masked at=128
                        send(8) %2[32]:ud, %1[64]:ud descriptor=0x4100000
                        endif(8)
                        endloop(8)
                        end_of_thread(8) _:ud, %20:ud nomask)"),
                      kLegalOperands | kFlagsAssigned | kRegistersAssigned),
            "");
}

TEST(Verify, NamesTheInstructionAndTheRule) {
  EXPECT_EQ(complaint(parsed("mov(8) %2:d, %1:d\nbreak(8)")),
            "instruction 1, `break(8)`, breaks the rule that a break lies in a loop");
}

TEST(Verify, Structure) {
  expect_broken("loop(8)", "each if and loop is closed");
  expect_broken("loop(8)\nelse(8)", "an else follows its if");
  expect_broken(kIf + "else(8)\nelse(8)", "an else follows its if");
  expect_broken(kIf + "endif(8)", "an endif follows its else");
  expect_broken("loop(8)\n" + kIf + "endloop(8)", "an endloop follows its loop");
  expect_broken(kIf + "break(8)", "a break lies in a loop");
  expect_broken("end_of_thread(8) _:ud, %20:ud nomask\nwait(1)", "end of the thread comes last");
}

TEST(Verify, Lanes) {
  expect_broken("mov(6) %2:d, %1:d", "a power of two");
  expect_broken("mov(64) %2:d, 0:d", "up to 32");
  expect_broken("mov(8) %2:d, %1:d first=4", "a multiple of the execution size");
  Program program = parsed("mov(8) %2:d, %1:d first=8");
  program.simd_width = 8;
  EXPECT_THAT(complaint(program), testing::HasSubstr("within the SIMD width"));
}

TEST(Verify, OperandLists) {
  expect_broken("jmpi(1)", "an ALU opcode");
  expect_broken("add(8) %2:d, %1:d", "the sources that its operation takes");
  expect_broken("math(8) %2:f, %1:f, %1:f sqrt", "the sources that its operation takes");
  expect_broken("loop(8) _:d, %1:d\nendloop(8)", "the sources that its operation takes");
  expect_broken("mov(8) _:d, %1:d", "a destination just if");
  expect_broken("wait(1) %2:d", "a destination just if");
  expect_broken("mov(8) 1:d, %1:d", "a destination is a value");
  expect_broken("mov(8) -%2:d, %1:d", "with no modifiers");
  Program program = parsed("mov(8) %2:d, %1:d");
  program.instructions[0].src[0].value = 99;
  EXPECT_THAT(complaint(program), testing::HasSubstr("each value that is named exists"));
}

TEST(Verify, Regions) {
  expect_broken("mov(16) %2:d, %1+4:d", "inside its value");
  expect_broken("mov(8) %2:d, %1+2:d", "whole elements");
  expect_broken("mov(8) %2:d, %1<6>:d", "whole elements");
  expect_broken("mov(8) %2<0>:d, %1:d", "an element of its own");
}

TEST(Verify, Definitions) {
  expect_broken("mov(8) %2:d, %3:d", "is written or live-in");
  expect_broken("mov(8) %1:d, 0:d", "a live-in value is never written");
  expect_broken("mov(8) %2:d, 0:d\nmov(8) %2:d, 1:d", "has one write");
}

TEST(Verify, Flags) {
  expect_broken("cmp(8) %2:d, %1:d, 0:d ne", "either a predicate or a condition");
  expect_broken("mov(8) %2:d, %1:d flag=9", "either a predicate or a condition");
  expect_broken(kCompare + "cmp(8) %2:d, %1:d, 0:d ne flag=9 if", "either a predicate or a");
  expect_broken("cmp(8) _:d, %1:d, 0:d ne flag=1", "a flag is a flag value");
  expect_broken("if(8)\nelse(8)\nendif(8)", "an if has a predicate");
  expect_broken(kCompare + "not(1) %2:uw, %9<0>:uw", "only a mov has a flag operand");
  expect_broken(kSelect + kCompare, "written earlier in the block");
  expect_broken(kCompare + "loop(8)\n" + kSelect + "endloop(8)", "written earlier in the block");
}

TEST(Verify, Messages) {
  // Bits 28:25 of a descriptor are the payload's registers, and bits 24:20 the reply's.
  expect_broken("send(8) _:ud, %1[64]:ud descriptor=0x2000000", "the payload has the length");
  expect_broken("send(8) _:ud, %1[32]:ud, %20[32]:ud descriptor=0x2000000", "the second payload");
  expect_broken("send(8) %2[32]:ud, %1[32]:ud descriptor=0x2200000", "the reply has the length");
  expect_broken("send(8) _:ud, %1+4[32]:ud descriptor=0x2000000", "start a register");
}

TEST(Verify, OperandsStayLegalAfterLegalization) {
  expect_broken_with(kLegalOperands, "add(8) %2:d, 1:d, %1:d", "the sources are legal");
  expect_broken_with(kLegalOperands,
                     "send(8) _:ud, %1[32]:ud, %1[32]:ud descriptor=0x2000000 extended=64",
                     "the sources are legal");
  expect_broken_with(kLegalOperands, "mul(8) %2:d, %1:d, %1:d", "the sources are legal",
                     hw::kHaswell);
  expect_broken_with(kLegalOperands, "mov(8) %2:f, %1:df", "the destination is legal");
}

TEST(Verify, AssignedFlags) {
  expect_broken_with(kFlagsAssigned, "value %9 flag at=4\n" + kCompare,
                     "one of the flag registers");
  expect_broken_with(kFlagsAssigned, "value %9 flag at=1\ncmp(32) _:w, %1:w, 0:w ne flag=9",
                     "a pair of them in SIMD32");
  expect_broken_with(kFlagsAssigned, kCompare + "cmp(8) _:d, %1:d, 1:d ne flag=8\n" + kSelect,
                     "not overwritten while its value is live");
}

TEST(Verify, AssignedRegisters) {
  expect_broken_with(kRegistersAssigned, "value %2 size=64 align=32 at=4064\nmov(16) %2:d, %1:d",
                     "inside the register file");
  expect_broken_with(kRegistersAssigned, "value %2 size=32 align=32 at=132\nmov(8) %2:d, %1:d",
                     "has its alignment");
  expect_broken_with(kRegistersAssigned, "end_of_thread(8) _:ud, %1:ud nomask",
                     "in the last registers");
}

}  // namespace
}  // namespace genvk::codegen
