#include <string>

#include "tests/unit/gen_ir/fixture.h"

namespace genvk::ir {
namespace {

constexpr const char* kAddresses = "%at = shl %a, 4 \n %at4 = iadd %at, 4 \n";

TEST(CombineAccesses, LoadsMergeAtTheFirst) {
  const std::string addresses = kAddresses;
  expect_rewrite(
      combine_accesses, addresses + "%x = load_shared %at4 \n %y = load_shared %at \n keep %x, %y",
      addresses +
          "%v = load_shared.x2 %at \n %y = extract %v [0] \n %x = extract %v [1] \n keep %x, %y");
}

TEST(CombineAccesses, StoresMergeAtTheLast) {
  const std::string addresses = kAddresses;
  expect_rewrite(combine_accesses,
                 addresses + "store_buffer 0, %at4, %b \n %x = ineg %c \n store_buffer 0, %at, %x",
                 addresses + "%x = ineg %c \n store_buffer 0, %at, %x, %b");
}

TEST(CombineAccesses, NothingCrossesWhatMayTouchIt) {
  const std::string addresses = kAddresses;
  for (std::string between : {"store_shared %b, 0", "store_shared %at4, 0", "memory_barrier [2]"}) {
    expect_unchanged(combine_accesses, addresses + "%x = load_shared %at \n" + between +
                                           "\n %y = load_shared %at4 \n keep %x, %y");
  }
  expect_unchanged(
      combine_accesses,
      addresses + "store_buffer 0, %at, 1 \n %x = load_buffer 1, %b \n store_buffer 0, %at4, %x");
  expect_unchanged(combine_accesses,
                   addresses + "%x = load_shared.volatile %at \n %y = load_shared.volatile %at4");
}

/// Whether a load of `dwords` joins its neighbour 30 accesses earlier, while `live` values vary.
bool merges_under_pressure(int dwords, int live) {
  std::string text = "%at = shl %lane, 4 \n %at4 = iadd %at, 4 \n";
  for (int i = 0; i < live; ++i) text += "%v" + std::to_string(i) + " = iadd %lane, %a \n";
  text += "%x = load_shared %at \n";
  for (int i = 0; i < 29; ++i) text += "store_buffer " + std::to_string(i) + ", 0, 0 \n";
  text += "%y = load_shared.x3 %at4 \n";
  for (int i = 0; i < live; ++i) text += "keep %v" + std::to_string(i) + "\n";
  Shader shader =
      shader_from(text + "%z = extract %y [" + std::to_string(dwords - 1) + "] \n keep %x, %z");
  combine_accesses(shader, {.simd_width = 32});
  return count(shader, Op::LoadShared) == 1;
}

TEST(CombineAccesses, AFarLoadNeedsRegistersForEachDwordThatItAdds) {
  const auto room = [](int dwords) {
    int live = 0;
    while (live < 40 && merges_under_pressure(dwords, live)) ++live;
    return live;
  };
  EXPECT_EQ(room(3), room(1) - 2);
}

TEST(CombineAccesses, BytesMergeOnlyWhereTheyAreAligned) {
  const std::string loads =
      "%at3 = iadd %at, 3 \n %x = load_shared.b8 %at \n %y = load_shared.b8 %at3 \n keep %x, %y";
  expect_rewrite(combine_accesses, "%at = shl %a, 2 \n" + loads,
                 "%at = shl %a, 2 \n %w = load_shared %at \n %x = unpack.b8 %w [0] \n %y = "
                 "unpack.b8 %w [3] \n keep %x, %y");
  expect_unchanged(combine_accesses, "%at = shl %a, 1 \n" + loads);
}

TEST(CombineAccesses, ARobustAccessDoesNotShareAMessageThatMayWrap) {
  const std::string text =
      "%at = shl %a, 2 \n %at4 = iadd %at, 4 \n %x = load_buffer 0, %at \n %y = load_buffer 0, "
      "%at4 \n keep %x, %y";
  expect_unchanged(combine_accesses, text, {.robust_access = true});
  Shader shader = shader_from(text);
  combine_accesses(shader, {});
  EXPECT_EQ(count(shader, Op::LoadBuffer), 1);
}

TEST(CombineAccesses, TwoWordsAtAnyAddressAreOneUnalignedDword) {
  const std::string text = R"(
    %at = imul %a, 18
    %at2 = iadd %at, 2
    %low = load_buffer.b16 0, %at
    %high = load_buffer.b16 0, %at2
    %x = pack %low, %high
    keep %x)";
  expect_rewrite({combine_accesses, fuse_operations}, text,
                 "%at = imul %a, 18 \n %x = load_buffer.unaligned 0, %at \n keep %x",
                 {.unaligned_loads = true});
  expect_unchanged(combine_accesses, text, {.robust_access = true, .unaligned_loads = true});
}

TEST(ShareAddresses, LooksThroughADivisionThatScalingUndoes) {
  const auto stores = [](const std::string& scale) {
    return "%i = ushr %a, 2 \n %first = shl %i, " + scale +
           "\n store_shared %first, 0 \n %b16 = iadd %a, 16 \n %j = ushr %b16, 2 \n %second = shl "
           "%j, " +
           scale + "\n store_shared %second, 0";
  };
  expect_rewrite(share_addresses, stores("4"),
                 "%i = ushr %a, 2 \n %first = shl %i, 4 \n store_shared %first, 0 \n %second = "
                 "iadd %first, 64 \n store_shared %second, 0");
  expect_unchanged(share_addresses, stores("1"));  // They differ otherwise if a + 16 wraps.
}

TEST(CombineAccesses, TrimsWhatNothingReads) {
  expect_rewrite(combine_accesses, "%v = load_shared.x4 16 \n %x = extract %v [2] \n keep %x",
                 "%x = load_shared 24 \n keep %x");
}

TEST(ShareAddresses, AConstantApart) {
  expect_rewrite(share_addresses, R"(
    %i = iadd %a, %b
    %first = shl %i, 2
    %c5 = iadd %b, 5
    %j = iadd %c5, %a
    %second = shl %j, 2
    store_shared %first, 0
    store_shared %second, 0)",
                 R"(
    %i = iadd %a, %b
    %first = shl %i, 2
    %second = iadd %first, 20
    store_shared %first, 0
    store_shared %second, 0)");
}

TEST(ShareAddresses, AnExactDivisionAndItsScalingCancel) {
  const std::string first = "%at = shl %a, 2 \n store_shared %at, 0 \n";
  expect_rewrite(
      share_addresses,
      first + "%i = ushr %at, 1 \n %j = iadd %i, 2 \n %next = shl %j, 1 \n store_shared %next, 0",
      first + "%next = iadd %at, 4 \n store_shared %next, 0");
}

TEST(ShareAddresses, RowsApart) {
  std::string text;
  for (std::string row : {"0", "1", "2"}) {
    text += "%y" + row + " = iadd %a, " + row + "\n%m" + row + " = imul %y" + row + ", %b\n%at" +
            row + " = shl %m" + row + ", 2\nstore_shared %at" + row + ", 0\n";
  }
  expect_rewrite({simplify, share_addresses}, text, R"(
    %m = imul %a, %b
    %first = shl %m, 2
    store_shared %first, 0
    %pitch = shl %b, 2
    %second = iadd %first, %pitch
    store_shared %second, 0
    %third = iadd %second, %pitch
    store_shared %third, 0)");
}

}  // namespace
}  // namespace genvk::ir
