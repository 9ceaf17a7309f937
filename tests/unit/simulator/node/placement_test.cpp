#include "simulator/node/ioctls/placement.h"

#include <gtest/gtest.h>

#include <random>

#include "simulator/node/device/refusal.h"

namespace genvk::sim {
namespace {

constexpr uint64_t kMiB = 1 << 20;

/// Nothing reads its pages, so it needs none.
Placement movable(uint64_t bytes, uint64_t limit, uint64_t alignment = kPageBytes) {
  return {.object = std::make_shared<Object>(nullptr, bytes),
          .bytes = bytes,
          .alignment = alignment,
          .limit = limit};
}

Placement pinned(uint64_t address, uint64_t bytes) {
  Placement placement = movable(bytes, UINT64_MAX);
  placement.is_pinned = true;
  placement.address = address;
  return placement;
}

TEST(Placement, TakesTheSmallestHoleThatFitsRatherThanWalkingThemAll) {
  std::vector<Placement> objects{pinned(0, kMiB), pinned(9 * kMiB, kMiB), pinned(12 * kMiB, kMiB),
                                 movable(kMiB, 64 * kMiB)};
  place_objects(objects, 0);
  EXPECT_EQ(objects.back().address, 10 * kMiB + kPageBytes);
}

TEST(Placement, KeepsAnyMixOfSizesAlignmentsAndLimitsApart) {
  constexpr uint64_t kLimits[] = {uint64_t{1} << 32, uint64_t{1} << 40};
  std::mt19937 random(1);
  std::vector<Placement> objects;
  for (uint64_t i = 0; i < 10'000; ++i) {
    objects.push_back(pinned((10'000 - i) * 16 * kPageBytes, (1 + random() % 12) * kPageBytes));
    objects.push_back(
        movable((1 + random() % 20) * kPageBytes, kLimits[i % 2], kPageBytes << random() % 6));
  }
  const std::vector<Mapping> mappings = place_objects(objects, 1);
  for (const Placement& object : objects) {
    ASSERT_EQ(object.address % object.alignment, 0);
    ASSERT_LE(object.address + object.bytes, object.limit);
  }
  ASSERT_EQ(mappings.size(), objects.size());
  for (size_t i = 1; i < mappings.size(); ++i) {
    ASSERT_LT(mappings[i - 1].address + mappings[i - 1].size, mappings[i].address);
  }
}

TEST(Placement, EvictsEverythingBeforeItGivesUp) {
  std::vector<Placement> objects{movable(kMiB, 8 * kMiB), movable(6 * kMiB, 8 * kMiB)};
  objects[0].object->address = 4 * kMiB;
  EXPECT_EQ(place_objects(objects, std::nullopt).size(), 2);
  EXPECT_NE(objects[0].address, 4 * kMiB);
}

TEST(Placement, NeverMovesWhatTheKernelHasPinned) {
  const AddressRange display[] = {{4 * kMiB, 5 * kMiB}};
  std::vector<Placement> objects{movable(6 * kMiB, 8 * kMiB)};
  EXPECT_THROW(place_objects(objects, 0, display), Refusal);
}

}  // namespace
}  // namespace genvk::sim
