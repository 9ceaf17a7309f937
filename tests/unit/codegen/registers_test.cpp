#include <algorithm>
#include <set>
#include <string>

#include <gmock/gmock.h>

#include "codegen/registers/passes.h"
#include "tests/unit/codegen/fixture.h"

namespace genvk::codegen {
namespace {

size_t count_moves(const Program& program) {
  return std::ranges::count_if(program.instructions, [](const Instruction& inst) {
    return inst.is_raw_copy() && inst.src[0].is_value();
  });
}

size_t moves_after_coalescing(const std::string& text) {
  Program program = parse_program(text);
  coalesce_phis(program);
  return count_moves(program);
}

TEST(CoalescePhis, ALoopCounterNeedsNoCopy) {
  EXPECT_EQ(moves_after_coalescing(R"(
    value %1 size=32 align=32 phi masked
    mov(8) %1:ud, 0:ud
    loop(8) divergent
      mov(8) %2:ud, %1:ud
      add(8) %3:d, %2:d, 1:d
      break(8) flag=9 if divergent
      mov(8) %1:ud, %3:ud
    endloop(8) divergent
    keep(8) _:ud, %3:ud)"),
            0);
}

TEST(CoalescePhis, AnOldValueThatIsReadAfterTheNewOneKeepsACopy) {
  EXPECT_EQ(moves_after_coalescing(R"(
    value %1 size=32 align=32 phi masked
    mov(8) %1:ud, 0:ud
    loop(8) divergent
      mov(8) %2:ud, %1:ud
      add(8) %3:d, %2:d, 1:d
      break(8) flag=9 if divergent
      mov(8) %1:ud, %3:ud
    endloop(8) divergent
    keep(8) _:ud, %2:ud)"),
            1);
}

/// The second arm reads %1, and the first merges it with another value in a uniform `if`.
std::string nested_phi(const std::string& lanes, const std::string& value,
                       const std::string& mask) {
  const std::string t = lanes == "1" ? "<0>:ud" : ":ud";
  const std::string op = "(" + lanes + ") %";
  return "value %2 " + value + "\nmov" + op + "1" + t + ", 1:ud" + mask +
         "\nif(8) flag=9 if divergent\nif(8) flag=8 if\nmov" + op + "2" + t + ", %1" + t + mask +
         "\nelse(8)\nmov" + op + "2" + t + ", 2:ud" + mask + "\nendif(8)\nkeep(8) _:ud, %2" + t +
         "\nelse(8) divergent\nkeep(8) _:ud, %1" + t + "\nendif(8) divergent";
}

TEST(CoalescePhis, AScalarStaysLiveForTheLanesThatWaitInTheOtherArm) {
  EXPECT_EQ(moves_after_coalescing(nested_phi("8", "size=32 align=32 phi masked", "")), 0);
  EXPECT_EQ(moves_after_coalescing(nested_phi("1", "size=4 align=4 phi", " nomask")), 1);
}

TEST(CoalescePayloads, OperandsAreComputedInPlaceButARepeatedOneIsCopied) {
  expect_rewrite(coalesce_payloads, R"(
    value %3 size=64 align=32 payload masked
    add(8) %2:d, %1:d, 1:d
    mov(8) %3:ud, %2:ud
    mov(8) %3+32:ud, %2:ud
    send(8) _:ud, %3[64]:ud writes=1)",
                 R"(
    value %3 size=64 align=32 payload masked
    add(8) %3:d, %1:d, 1:d
    mov(8) %3+32:ud, %3:ud
    send(8) _:ud, %3[64]:ud writes=1)");
}

/// `count` values of two registers that are all live at once.
Program many_live_values(int count, const std::string& definition) {
  std::string text = "value %1 size=32 align=32 arrives\n";
  for (int i = 2; i < count + 2; ++i)
    text += definition + "(16) %" + std::to_string(i) + ":f, %1<0>:f inv\n";
  for (int i = 2; i < count + 2; ++i) text += "keep(16) _:ud, %" + std::to_string(i) + ":ud\n";
  return parse_program(text + "end_of_thread(8) _:ud, %1:ud nomask");
}

TEST(AllocateRegisters, FillsTheWholeFileBeforeItSpills) {
  Program program = many_live_values(63, "math");
  EXPECT_EQ(allocate_registers(program, hw::kSkylake), 127);
  EXPECT_EQ(program.spills, 0);
  check_allocation(program);
}

TEST(AllocateRegisters, SpillsAboutWhatDoesNotFit) {
  for (const hw::Traits& traits : {hw::kIvyBridge, hw::kSkylake}) {
    Program program = many_live_values(100, "math");
    allocate_registers(program, traits);
    EXPECT_THAT(program.spills, testing::AllOf(testing::Ge(37), testing::Le(45)));
    EXPECT_EQ(program.spill_bytes, program.spills * 64);
    check_allocation(program);
  }
}

TEST(AllocateRegisters, RematerializesCheapValuesInsteadOfStoringThem) {
  Program program = many_live_values(100, "rndd");
  ASSERT_TRUE(rematerialize(program, Intervals(program), abi::kPressureBudget));
  allocate_registers(program, hw::kSkylake);
  EXPECT_EQ(program.spills, 0);
  check_allocation(program);
}

/// The registers that so many scalars take, all live at once.
size_t registers_of_scalars(int count) {
  std::string text;
  for (int i = 1; i <= count; ++i) text += "mov(1) %" + std::to_string(i) + "<0>:ud, 0:ud nomask\n";
  for (int i = 1; i <= count; ++i) text += "keep(8) _:ud, %" + std::to_string(i) + "<0>:ud\n";
  Program program = parse_program(text);
  allocate_registers(program, hw::kSkylake);
  check_allocation(program);
  EXPECT_EQ(program.spills, 0);
  std::set<unsigned> registers;
  for (int i = 1; i <= count; ++i) registers.insert(program.values[i].address / 32);
  return registers.size();
}

TEST(AllocateRegisters, SpreadsAFewScalarsAndPacksManyEightToARegister) {
  EXPECT_EQ(registers_of_scalars(8), 8);
  EXPECT_EQ(registers_of_scalars(960), 120);
}

TEST(AllocateRegisters, PutsTheFactorsOfAMultiplyAddInDifferentBanks) {
  Program program = parse_program(R"(
    mov(16) %1:f, 0:f
    mov(16) %2:f, 0:f
    mad(16) %3:f, %1:f, %1:f, %2:f
    keep(16) _:ud, %3:ud)");
  allocate_registers(program, hw::kSkylake);
  EXPECT_NE((program.values[1].address ^ program.values[2].address) / 32 & 0x41, 0);
}

}  // namespace
}  // namespace genvk::codegen
