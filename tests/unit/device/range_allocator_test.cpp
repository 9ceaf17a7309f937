#include "device/base/range_allocator.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <compare>
#include <random>
#include <vector>

namespace genvk::device {
namespace {

/// A number that counts how often it is compared, which is once for each hole that is looked at.
struct Counted {
  static inline uint64_t comparisons = 0;

  uint64_t value = 0;

  Counted operator+(Counted other) const { return {value + other.value}; }
  Counted operator-(Counted other) const { return {value - other.value}; }
  std::strong_ordering operator<=>(const Counted& other) const {
    ++comparisons;
    return value <=> other.value;
  }
  bool operator==(const Counted& other) const { return (*this <=> other) == 0; }
};

/// The comparisons of a hundred allocations and releases, among holes that are all too small.
uint64_t work_among(uint64_t holes) {
  BasicRangeAllocator<Counted> allocator({0}, {1 << 30});
  allocator.allocate({8 * holes});
  for (uint64_t i = 0; i < holes; ++i) allocator.release({8 * i}, {1 + i % 7});
  Counted::comparisons = 0;
  for (uint64_t size = 8; size < 108; ++size) {
    allocator.release(allocator.allocate({size}).value(), {size});
  }
  return Counted::comparisons;
}

TEST(RangeAllocator, JoinsWhatComesBack) {
  RangeAllocator ranges(10, 40);
  for (const uint64_t start : {10, 20, 30}) EXPECT_EQ(ranges.allocate(10), start);
  ranges.release(10, 10);
  ranges.release(30, 10);
  EXPECT_EQ(ranges.allocate(11), std::nullopt);
  ranges.release(20, 10);
  EXPECT_EQ(ranges.allocate(30), 10);
  EXPECT_EQ(ranges.allocate(1), std::nullopt);
}

TEST(RangeAllocator, DoesLogarithmicWorkAmongHoles) {
  EXPECT_LT(work_among(128 * 128), 3 * work_among(128));
}

TEST(RangeAllocator, NeverOverlapsFailsOnlyWithoutRoomAndJoinsAllAgain) {
  constexpr uint64_t kSize = 500;
  RangeAllocator allocator(0, kSize);
  std::vector<uint8_t> taken(kSize);
  std::vector<std::pair<uint64_t, uint64_t>> parts;
  std::mt19937 random(1);
  const auto release_one = [&] {
    std::swap(parts[random() % parts.size()], parts.back());
    const auto [start, size] = parts.back();
    parts.pop_back();
    allocator.release(start, size);
    std::fill_n(&taken[start], size, 0);
  };
  for (int step = 0; step < 5000; ++step) {
    const uint64_t size = 1 + random() % 30;
    if (const std::optional<uint64_t> start = allocator.allocate(size)) {
      ASSERT_LE(*start + size, kSize);
      ASSERT_EQ(std::count(&taken[*start], &taken[*start] + size, 0), size);
      std::fill_n(&taken[*start], size, 1);
      parts.emplace_back(*start, size);
    } else {
      ASSERT_EQ(std::search_n(taken.begin(), taken.end(), size, 0), taken.end());
      release_one();
    }
  }
  while (!parts.empty()) release_one();
  EXPECT_EQ(allocator.allocate(kSize), 0);
}

}  // namespace
}  // namespace genvk::device
