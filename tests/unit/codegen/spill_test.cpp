#include <string>

#include "codegen/registers/passes.h"
#include "tests/unit/codegen/fixture.h"

namespace genvk::codegen {
namespace {

/// The instructions that touch scratch, and the structure around them: "store loop fill endloop".
std::string traffic(const std::string& text, uint32_t registers) {
  Program program = parse_program("value %1 size=32 align=32 arrives\n" + text +
                                  "\nend_of_thread(8) _:ud, %1:ud nomask");
  program.header = 1;
  EXPECT_LE(allocate_registers(program, hw::kSkylake, {registers, hw::kRegisterCount}), registers);
  check_allocation(program);
  std::string words;
  for (const Instruction& inst : program.instructions) {
    if (inst.reads == kSpillMemory) words += " fill";
    if (inst.writes == kSpillMemory) words += " store";
    if (inst.kind == Kind::Loop) words += " loop";
    if (inst.kind == Kind::EndLoop) words += " endloop";
  }
  return words.substr(words.empty() ? 0 : 1);
}

const std::string kDefine = "math(8) %2:f, %1<0>:f inv\n";
const std::string kUse = "keep(8) _:ud, %2:ud\n";
const std::string kPause = "keep(8) _:ud, %1:ud\n";
const std::string kCompare = "cmp(8) _:d, 0:d, 1:d eq flag=9\n";
/// Needs two registers beside the header.
const std::string kCrowd = "math(16) %3:f, %1<0>:f inv\nkeep(16) _:ud, %3:ud\n";

std::string loop(const std::string& body) {
  return "loop(8)\n" + body + kCompare + "break(8) flag=9 if\nendloop(8)\n";
}

TEST(Spill, OneFillServesAllTheReadsAfterTheHighPressure) {
  std::string uses;
  for (int i = 0; i < 5; ++i) uses += kUse + kPause + kPause + kPause + kPause + kPause;
  EXPECT_EQ(traffic(kDefine + uses + kCrowd + uses, 3), "store fill");
  EXPECT_EQ(traffic(kDefine + uses + kCrowd + uses, 4), "");
}

TEST(Spill, AValueComesBackBeforeALoopThatHasRoomForIt) {
  EXPECT_EQ(traffic(kDefine + kCrowd + loop(kUse), 3), "store fill loop endloop");
  EXPECT_EQ(traffic(kDefine + loop(kUse + kCrowd), 3), "store loop fill endloop");
  EXPECT_EQ(traffic(kDefine + loop(kCrowd) + kUse, 3), "store loop endloop fill");
}

TEST(Spill, APhiStaysInRegistersThroughALoopThatHasRoomForIt) {
  const std::string start = "value %2 size=32 align=32 phi masked\nmov(8) %2:ud, 0:ud\n";
  const std::string step = "add(8) %2:d, %2:d, 1:d\n";
  EXPECT_EQ(traffic(start + loop(step + step) + kCrowd + kUse, 3), "loop endloop store fill");
  EXPECT_EQ(traffic(start + loop(step + step + kCrowd) + kUse, 3),
            "store loop fill store endloop fill");
}

TEST(Spill, ACopyFromOneArmDoesNotServeTheOther) {
  EXPECT_EQ(traffic(kDefine + kCrowd + kCompare + "if(8) flag=9 if\n" + kUse + "else(8)\n" + kUse +
                        "endif(8)",
                    3),
            "store fill fill");
}

TEST(Spill, APredicatedWriteKeepsTheOtherLanes) {
  const auto write = [](const std::string& predicate) {
    return traffic("value %2 size=32 align=32 phi masked\nmov(8) %2:ud, 0:ud\n" + kCrowd +
                       kCompare + "mov(8) %2:ud, 1:ud " + predicate + "\n" + kUse,
                   3);
  };
  EXPECT_EQ(write("flag=9 if"), "store fill");
  EXPECT_EQ(write(""), "");
}

/// `early` is followed by more live values than the registers hold, then by `late`.
std::string around_a_crowd(const std::string& early, const std::string& late) {
  std::string text = "value %1 size=32 align=32 arrives\n" + early;
  for (int i = 10; i < 72; ++i)
    text += "send(16) %" + std::to_string(i) + "[64]:ud, %1[32]:ud writes=2\n";
  for (int i = 10; i < 72; ++i) text += "keep(16) _:ud, %" + std::to_string(i) + ":ud\n";
  return text + late;
}

void sink(Program& program) { sink_to_readers(program, Intervals(program)); }

TEST(SinkToReaders, MovesWhatGrowsButNotWhatShrinks) {
  const std::string start = "send(8) %2[32]:ud, %1[32]:ud writes=2\n";
  const std::string widen = "mov(8) %3:df, %2:f\n";
  const std::string use = "keep(8) _:ud, %3:df\n";
  expect_rewrite(sink, around_a_crowd(start + widen, use), around_a_crowd(start, widen + use));
  expect_unchanged(sink, start + widen + kPause + use);
  expect_unchanged(sink, around_a_crowd("send(8) %2[64]:ud, %1[32]:ud writes=2\n"
                                        "mov(8) %3:f, %2:df\n",
                                        "keep(8) _:ud, %3:f\n"));
}

TEST(SinkToReaders, ALoadStaysAheadOfAStoreToItsMemory) {
  const auto load = [](int memory) {
    return "send(8) %3[128]:ud, %1[32]:ud reads=" + std::to_string(memory) + "\n";
  };
  const std::string use = "keep(8) _:ud, %3:ud\n";
  expect_unchanged(sink, around_a_crowd(load(kSharedMemory), use));
  expect_rewrite(sink, around_a_crowd(load(kGlobalMemory), use),
                 around_a_crowd("", load(kGlobalMemory) + use));
}

}  // namespace
}  // namespace genvk::codegen
