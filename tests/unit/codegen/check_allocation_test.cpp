#include <gmock/gmock.h>

#include <stdexcept>
#include <string>

#include "codegen/registers/intervals.h"
#include "codegen/registers/passes.h"
#include "tests/unit/codegen/fixture.h"

namespace genvk::codegen {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// What the checker says of the program, or "" if it passes.
std::string verdict(const Program& program) {
  try {
    check_allocation(program);
    return "";
  } catch (const std::logic_error& error) {
    return error.what();
  }
}

std::string leaves_a_loop(const std::string& divergence, int first_address) {
  return "value %1 size=32 align=32 once masked at=" + std::to_string(first_address) +
         "\nvalue %2 size=32 align=32 once masked at=64\nloop(8) " + divergence + R"(
      mov(8) %1:ud, 1:ud nomask
      keep(8) _:ud, %1:ud
      mov(8) %2:ud, 2:ud
      cmp(8) _:d, 0:d, 1:d eq flag=9
      break(8) flag=9 if
    endloop(8) )" +
         divergence + "\nkeep(8) _:ud, %2:ud";
}

TEST(Intervals, AValueThatLeavesADivergentLoopLivesThroughAllOfIt) {
  EXPECT_EQ(Intervals(parse_program(leaves_a_loop("divergent", 0))).start[2], write_point(0));
  EXPECT_EQ(Intervals(parse_program(leaves_a_loop("", 0))).start[2], write_point(3));
}

TEST(AllocationChecker, SeesALaterIterationOverwriteWhatExitedLanesKeep) {
  EXPECT_NO_THROW(check_allocation(parse_program(leaves_a_loop("divergent", 32))));
  EXPECT_NO_THROW(check_allocation(parse_program(leaves_a_loop("", 64))));
  EXPECT_THAT([] { check_allocation(parse_program(leaves_a_loop("divergent", 64))); },
              ThrowsMessage<std::logic_error>(HasSubstr("%2 may have been overwritten")));
}

TEST(AllocationChecker, SeesOneArmOverwriteWhatTheOtherReads) {
  const auto arms = [](const std::string& divergence) {
    return parse_program(R"(
      mov(8) %1:ud, 1:ud
      cmp(8) _:d, 0:d, 1:d eq flag=9
      if(8) flag=9 if )" +
                         divergence + R"(
        mov(1) %2<0>:ud, 2:ud nomask
      else(8)
        keep(8) _:ud, %1:ud
      endif(8))");
  };
  EXPECT_NO_THROW(check_allocation(arms("")));
  EXPECT_THROW(check_allocation(arms("divergent")), std::logic_error);
}

TEST(AllocationChecker, SeesADestinationThatStraddlesItsSource) {
  EXPECT_THAT(
      [] {
        check_allocation(parse_program(R"(
          value %1 size=64 align=32 once masked at=32
          value %2 size=64 align=32 once masked at=64
          mov(16) %1:ud, 1:ud
          not(16) %2:ud, %1:ud)"));
      },
      ThrowsMessage<std::logic_error>(HasSubstr("overlaps the destination")));
}

TEST(AllocationChecker, OnlyAMessageOfOneLaneMayLeaveItsLastRegisterUnwritten) {
  const auto check = [](const std::string& lanes) {
    check_allocation(parse_program(
        "value %1 size=64 align=32 once masked at=32\nmov(1) %1<0>:uq, 0:ud nomask\nsend(" + lanes +
        ") _:ud, %1[64]:ud writes=1"));
  };
  check("1");
  EXPECT_THAT([&] { check("8"); },
              ThrowsMessage<std::logic_error>(HasSubstr("may have been overwritten")));
}

/// The verdict on code whose flags %8 and %9 lie in these flag registers.
std::string verdict_on_flags(int first, int second, const std::string& code) {
  return verdict(parse_program("value %8 flag at=" + std::to_string(first) +
                               "\nvalue %9 flag at=" + std::to_string(second) + "\n" + code));
}

std::string two_comparisons(const std::string& lanes, const std::string& reader) {
  return "cmp(" + lanes + ") _:d, 0:d, 1:d eq flag=8\ncmp(8) _:d, 0:d, 1:d ne flag=9\n" + reader;
}

TEST(FlagChecker, SeesAComparisonOverwriteTheFlagOfAnyKindOfReader) {
  for (const char* reader :
       {"sel(8) %1:ud, 1:ud, 2:ud flag=8 if", "if(8) flag=8 if\nendif(8)",
        "loop(8)\nbreak(8) flag=8 if\nendloop(8)", "mov(1) %1<0>:ud, %8<0>:uw nomask"}) {
    EXPECT_EQ(verdict_on_flags(0, 1, two_comparisons("8", reader)), "");
    EXPECT_THAT(verdict_on_flags(1, 1, two_comparisons("8", reader)),
                HasSubstr("flag %8 may have been overwritten at instruction"));
  }
}

TEST(FlagChecker, ThirtyTwoLanesTakeAnAlignedPairOfFlagRegisters) {
  const std::string code = two_comparisons("32", "if(32) flag=8 if\nendif(32)");
  EXPECT_EQ(verdict_on_flags(0, 2, code), "");
  EXPECT_THAT(verdict_on_flags(0, 1, code), HasSubstr("flag %8 may have been overwritten"));
  EXPECT_THAT(verdict_on_flags(1, 0, code), HasSubstr("flag %8 lies outside its place"));
}

TEST(FlagChecker, SeesAFlagThatOnlyTheFirstIterationFinds) {
  const std::string code = R"(
    cmp(8) _:d, 0:d, 1:d eq flag=8
    loop(8)
      break(8) flag=8 if
      cmp(8) _:d, 0:d, 1:d ne flag=9
    endloop(8))";
  EXPECT_EQ(verdict_on_flags(0, 1, code), "");
  EXPECT_THAT(verdict_on_flags(0, 0, code), HasSubstr("flag %8 may have been overwritten"));
}

TEST(FlagChecker, ABallotNeedsTheBitsThatItCleared) {
  const auto ballot = [](const std::string& address) {
    return verdict(parse_program("value %8 flag pieces\nvalue %9 flag at=" + address + R"(
      mov(1) %8<0>:uw, 0:uw nomask
      cmp(8) _:d, 0:d, 1:d ne flag=9
      cmp(8) _:d, 0:d, 1:d eq flag=8
      mov(1) %1<0>:ud, %8<0>:uw nomask)"));
  };
  EXPECT_EQ(ballot("1"), "");
  EXPECT_THAT(ballot("0"), HasSubstr("flag %8 may have been overwritten at instruction 2"));
}

/// Each test spills a program, which must pass, and then damages the spill code. The parameter says
/// whether the GPU has split sends, without which a store's data is first copied after its header.
class SpillChecker : public testing::TestWithParam<bool> {
 protected:
  /// Leaves room for the header and two more registers, which kCrowd needs for itself.
  void spill_and_allocate(const std::string& code) {
    const hw::Traits& traits = GetParam() ? hw::kSkylake : hw::kIvyBridge;
    program_ = parse_program("value %1 size=32 align=32 arrives\n" + code +
                             "end_of_thread(8) _:ud, %1:ud nomask");
    allocate_registers(program_, traits, {.live = 3, .assignable = hw::kRegisterCount});
    EXPECT_EQ(verdict(program_), "");
  }

  /// These count from 0, in the order of the code.
  Instruction& store(int n) { return nth(&Instruction::writes, n); }
  Instruction& fill(int n) { return nth(&Instruction::reads, n); }

  static void remove(Instruction& message) { message = {.kind = Kind::Keep}; }

  Program program_;

 private:
  Instruction& nth(uint8_t Instruction::* memory, int n) {
    for (Instruction& inst : program_.instructions) {
      if (inst.*memory == kSpillMemory && n-- == 0) return inst;
    }
    throw std::out_of_range("too few spill messages in\n" + to_text(program_));
  }
};

INSTANTIATE_TEST_SUITE_P(SplitSends, SpillChecker, testing::Bool());

const std::string kCrowd = "math(16) %9:f, %1<0>:f inv\nkeep(16) _:ud, %9:ud\n";
const std::string kPhi = "value %2 size=32 align=32 phi masked\nmov(8) %2:ud, 0:ud\n";
const std::string kCompare = "cmp(8) _:d, 0:d, 1:d eq flag=8\n";
const std::string kUse = "keep(8) _:ud, %2:ud\n";
const std::string kTwoValues = "math(8) %2:f, %1<0>:f inv\nmath(8) %3:f, %1<0>:f inv\n" + kCrowd +
                               kUse + "keep(8) _:ud, %3:ud\n";
const auto kLost = HasSubstr("spilled %2 may be stale or lost in scratch");

TEST_P(SpillChecker, SeesAFillFromTheSlotOfAnotherValue) {
  spill_and_allocate(kTwoValues);
  fill(0).spill_slot = fill(1).spill_slot;
  EXPECT_THAT(verdict(program_), kLost);
}

TEST_P(SpillChecker, SeesTwoLiveValuesInOneSlot) {
  spill_and_allocate(kTwoValues);
  store(1).spill_slot = fill(1).spill_slot = store(0).spill_slot;
  EXPECT_THAT(verdict(program_), kLost);
}

TEST_P(SpillChecker, SeesASlotPastTheSpaceForSpills) {
  spill_and_allocate(kTwoValues);
  program_.spill_bytes -= kRegisterBytes;
  EXPECT_THAT(verdict(program_), HasSubstr("has a slot out of bounds"));
}

TEST_P(SpillChecker, SeesTheRegistersOfOneValueMixedUp) {
  spill_and_allocate("send(8) %2[64]:ud, %1[32]:ud\n" + kCrowd + kUse + "keep(8) _:ud, %2+32:ud\n");
  fill(0).spill_slot = fill(1).spill_slot;
  EXPECT_THAT(verdict(program_), kLost);
}

TEST_P(SpillChecker, SeesAStoreMissingFromOneArm) {
  spill_and_allocate(kPhi + kCompare + "if(8) flag=8 if\nmov(8) %2:ud, 1:ud\nendif(8)\n" + kCrowd +
                     kUse);
  remove(store(1));
  EXPECT_THAT(verdict(program_), kLost);
}

TEST_P(SpillChecker, SeesASlotThatIsStaleInTheSecondIteration) {
  spill_and_allocate(kPhi + "loop(8)\n" + kCrowd + kCompare +
                     "break(8) flag=8 if\nadd(8) %2:d, %2:d, 1:d\nendloop(8)\n");
  remove(store(1));
  EXPECT_THAT(verdict(program_), kLost);
}

TEST_P(SpillChecker, SeesAStoreDestroyWhatTheWaitingLanesKeep) {
  spill_and_allocate(kPhi + kCrowd + kCompare +
                     "if(8) flag=8 if divergent\nmov(8) %2:ud, 1:ud\nendif(8) divergent\n" +
                     kCrowd + kUse);
  // Without its fill, the write in the arm is right for the running lanes only.
  remove(fill(0));
  EXPECT_THAT(verdict(program_), kLost);
}

TEST_P(SpillChecker, SeesAPredicatedWriteWithoutTheOldContents) {
  spill_and_allocate("math(8) %3:f, %1<0>:f inv\n" + kPhi + kCrowd + kCompare +
                     "mov(8) %2:ud, 1:ud flag=8 if\n" + kUse + "keep(8) _:ud, %3:ud\n");
  fill(0).spill_slot = fill(1).spill_slot;
  EXPECT_THAT(verdict(program_), HasSubstr("spilled %2 is partly written without its old"));
}

}  // namespace
}  // namespace genvk::codegen
