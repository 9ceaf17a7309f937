// What barriers order, and so which of them must stay and which loads they separate.
#include <string>

#include "tests/unit/gen_ir/fixture.h"

namespace genvk::ir {
namespace {

const std::string kIndex = R"(
  local_size 64 1 1
  shared 1024
  %thread = subgroup_id
  %first = shl %thread, 4
  %index = iadd %lane, %first
  %own = shl %index, 2
  %other = xor %own, 128
)";

uint32_t barriers_left(const std::string& text) {
  Shader shader = shader_from(kIndex + text);
  remove_barriers(shader, {.simd_width = 16});
  verify(shader);
  return count(shader, Op::ControlBarrier);
}

std::string between(const std::string& before, const std::string& after) {
  return before + "\n memory_barrier [2] \n control_barrier \n" + after + "\n";
}

TEST(RemoveBarriers, OneStaysOnlyBetweenAccessesThatConflict) {
  const std::string store = "store_shared %own, %a";
  const std::string load = "%x = load_shared %other";
  EXPECT_EQ(barriers_left(between(store, load)), 1);
  EXPECT_EQ(barriers_left(between(load, store)), 1);
  EXPECT_EQ(barriers_left(between(store, "%x = atomic_shared 8, %a [add]")), 1);
  EXPECT_EQ(barriers_left(between("store_buffer 0, %own, %a", "%x = load_buffer 1, %other")), 1);
  EXPECT_EQ(barriers_left(between(load, "%y = load_shared %own")), 0);
  EXPECT_EQ(barriers_left(between("%x = load_buffer 0, %own", store)), 0);
  EXPECT_EQ(barriers_left(between(store, "")), 0);
  EXPECT_EQ(barriers_left(between(store, "%x = load_shared 252")), 1);
  EXPECT_EQ(barriers_left(between(store, "%x = load_shared 512")), 0);
}

TEST(RemoveBarriers, TheNextOneInheritsWhatARemovedOneHadBeforeIt) {
  EXPECT_EQ(barriers_left(between("store_shared %own, %a",
                                  between("%y = load_shared 512", "%x = load_shared %other"))),
            1);
}

TEST(RemoveBarriers, TheFirstThreadNeedNotWaitForItself) {
  const auto steps = [](const std::string& first, const std::string& second) {
    return between("%p = " + first + "\n if %p \n store_shared %own, %a \n else \n end_if",
                   "%q = " + second +
                       "\n if %q \n %at = and %a, 252 \n %x = load_shared %at \n else \n end_if");
  };
  EXPECT_EQ(barriers_left(steps("ult %index, 16", "ult %index, 8")), 0);
  EXPECT_EQ(barriers_left(steps("slt %index, 2", "ieq %index, 0")), 0);
  EXPECT_EQ(barriers_left(steps("ult %index, 17", "ult %index, 8")), 1);
  EXPECT_EQ(barriers_left(steps("ult %index, 8", "ieq %index, 16")), 1);
  EXPECT_EQ(barriers_left(steps("ult %index, 8", "uge %index, 8")), 1);
  EXPECT_EQ(barriers_left(steps("ult %lane, 8", "ult %lane, 4")), 1);
}

TEST(RemoveBarriers, NoThreadWaitsForItsOwnPartOfSharedMemory) {
  const auto reading = [](const std::string& address) {
    return barriers_left(between("store_shared %own, %a", address + "\n %x = load_shared %at"));
  };
  EXPECT_EQ(reading("%at = xor %own, 60"), 0);
  EXPECT_EQ(reading("%at = xor %own, 64"), 1);
  EXPECT_EQ(reading("%at = iadd %own, 4"), 1);
  const std::string row = "%row = shl %thread, 6 \n %at = iadd %row, %column";
  EXPECT_EQ(reading("%column = and %a, 60 \n" + row), 0);
  EXPECT_EQ(reading("%column = and %a, 124 \n" + row), 1);
  const auto guarded = [](const std::string& limit) {
    return barriers_left(between("store_shared %own, %a", "%p = ult %lane, " + limit + R"(
      if %p
        %at = iadd %own, 32
        %x = load_shared %at
      else
      end_if)"));
  };
  EXPECT_EQ(guarded("8"), 0);
  EXPECT_EQ(guarded("9"), 1);
}

TEST(RemoveBarriers, AThreadThatReturnsStillPublishesItsStore) {
  const std::string branch = "%p = ult %thread, %a \n if %p \n";
  const std::string waits = between("", "%x = load_shared %other");
  EXPECT_EQ(barriers_left(branch + "store_shared %own, %a \n else \n" + waits + "end_if"), 1);
  EXPECT_EQ(barriers_left(branch + waits + "else \n store_shared %own, %a \n end_if"), 1);
}

TEST(RemoveBarriers, ALoopMayComeRoundOrBeLeft) {
  EXPECT_EQ(barriers_left("%done = ieq %a, 0 \n loop \n" +
                          between("", between("%x = load_shared %other", "store_shared %own, %x")) +
                          "break_if %done \n end_loop"),
            2);
  // The barrier at the loop's end stands between this load and the next iteration's store.
  EXPECT_EQ(barriers_left("%done = ieq %a, 0 \n loop \n" +
                          between("store_shared %own, %a", between("%x = load_shared %other", "")) +
                          "break_if %done \n end_loop"),
            2);
  // The last barrier does not stand between the store and the load if the break is taken.
  EXPECT_EQ(
      barriers_left("%done = ieq %a, 0 \n loop \n" +
                    between("", between("store_shared %own, %a", between("break_if %done", ""))) +
                    "end_loop \n %x = load_shared %other"),
      1);
}

uint32_t loads_left(const std::string& text, const Target& target = {}) {
  Shader shader = shader_from(text);
  simplify(shader, target);
  verify(shader);
  return count(shader, Op::LoadBuffer);
}

TEST(Clobbers, ABarrierShowsNothingNewInABufferUntilOneIsWritten) {
  const std::string twice =
      between("%x = load_buffer 0, %a", "%y = load_buffer 0, %a \n keep %x, %y");
  EXPECT_EQ(loads_left(twice + "store_buffer 1, %b, %c"), 1);
  EXPECT_EQ(loads_left("store_buffer 1, %b, %c \n" + twice), 2);
  EXPECT_EQ(loads_left("memory_barrier [1] \n" + twice), 2);
  EXPECT_EQ(loads_left("%done = ieq %a, 0 \n loop \n" + twice +
                       "store_buffer 1, %b, %c \n break_if %done \n end_loop"),
            2);
}

TEST(Clobbers, ALoadOutlivesALoopThatDoesNotWriteItsMemory) {
  const auto around = [](const std::string& store) {
    return "%x = load_buffer 0, %a \n %done = ieq %x, 0 \n loop \n" + store +
           "\n break_if %done \n end_loop \n %y = load_buffer 0, %a \n keep %y";
  };
  EXPECT_EQ(loads_left(around("store_shared %b, %c")), 1);
  EXPECT_EQ(loads_left(around("store_buffer 1, %b, %c")), 2);
}

TEST(Clobbers, ABufferGivesBackWhatWasJustStoredUnlessBoundsAreExact) {
  const std::string store = "store_buffer 0, %a, %b \n";
  EXPECT_EQ(loads_left(store + "%x = load_buffer 0, %a \n keep %x"), 0);
  EXPECT_EQ(loads_left(store + "%x = load_buffer 1, %a \n keep %x"), 1);
  EXPECT_EQ(loads_left(store + "%x = load_buffer 0, %a \n keep %x", {.robust_access = true}), 1);
}

const std::string kTest = "%p = ult %lane, %a \n";
const std::string kFirstIf = R"(
  if %p
    %x = load_buffer 0, %b
  else
  end_if
  %y = phi %x, 0
)";

TEST(MergeBranches, JoinsTwoIfsOnOneCondition) {
  expect_rewrite(merge_branches, kTest + kFirstIf + R"(
    %at = iadd %b, 4
    if %p
      %z = iadd %y, 1
    else
      store_buffer 1, %at, %y
    end_if
    %w = phi %z, %y
    keep %w)",
                 kTest + R"(
    %at = iadd %b, 4
    if %p
      %x = load_buffer 0, %b
      %z = iadd %x, 1
    else
      store_buffer 1, %at, 0
    end_if
    %w = phi %z, 0
    keep %w)");
}

TEST(MergeBranches, AnAccessBetweenKeepsThemApartButThePhiForgetsItsZero) {
  const std::string rest = "store_shared 0, %c \n if %p \n keep %y \n else \n end_if \n";
  expect_rewrite(merge_branches, kTest + kFirstIf + rest,
                 kTest + "if %p \n %x = load_buffer 0, %b \n else \n end_if \n" +
                     "%y = phi %x, undef \n" + rest);
  expect_unchanged(merge_branches, kTest + kFirstIf + rest + "keep %y");
}

TEST(MergeBranches, ABarrierGoesIntoBothArmsOnlyIfTheWorkgroupBranchesTogether) {
  const std::string text =
      "if %p \n store_shared %lane, %b \n else \n end_if \n control_barrier\n"
      "if %p \n store_shared %c, %b \n else \n end_if";
  expect_unchanged(merge_branches, kTest + text);
  expect_unchanged(merge_branches, "%t = subgroup_id \n %p = ult %t, %a \n" + text);
  expect_rewrite(merge_branches, "%p = ult %b, %a \n" + text, R"(
    %p = ult %b, %a
    if %p
      store_shared %lane, %b
      control_barrier
      store_shared %c, %b
    else
      control_barrier
    end_if)");
}

}  // namespace
}  // namespace genvk::ir
