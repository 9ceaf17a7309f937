// Best-fit allocation of parts of a range of numbers, in logarithmic time.
//
// Each hole is in two ordered indexes. The one by size finds the smallest hole that is large
// enough, and the one by start finds a released part's neighbours. No two holes touch.
#pragma once

#include <cstdint>
#include <iterator>
#include <map>
#include <new>
#include <optional>
#include <set>
#include <utility>

namespace genvk::icd {

template <typename Number>
class BasicRangeAllocator {
 public:
  BasicRangeAllocator() = default;
  BasicRangeAllocator(Number start, Number end) { add(start, end - start); }

  /// Takes the start of the smallest hole that fits, and of equal holes the lowest.
  std::optional<Number> allocate(Number size) {
    const auto found = by_size_.lower_bound({size, Number{}});
    if (found == by_size_.end()) return std::nullopt;
    const auto [room, start] = *found;
    reshape(by_start_.find(start), start + size, room - size);
    return start;
  }

  /// Destructors call this, so where there is no memory to note the hole, the range is lost.
  void release(Number start, Number size) noexcept {
    const auto after = by_start_.lower_bound(start);
    const auto before = after == by_start_.begin() ? by_start_.end() : std::prev(after);
    const bool joins_after = after != by_start_.end() && after->first == start + size;
    if (joins_after) size = size + after->second;
    if (before != by_start_.end() && before->first + before->second == start) {
      if (joins_after) erase(after);
      return reshape(before, before->first, before->second + size);
    }
    if (joins_after) return reshape(after, start, size);
    try {
      add(start, size);
    } catch (const std::bad_alloc&) {
      return;
    }
  }

  /// Adds a hole that touches no other.
  void add(Number start, Number size) {
    const auto hole = by_start_.emplace(start, size).first;
    try {
      by_size_.emplace(size, start);
    } catch (...) {
      by_start_.erase(hole);
      throw;
    }
  }

  /// Takes away every hole that starts from `start` on and before `end`.
  void remove(Number start, Number end) noexcept {
    for (auto hole = by_start_.lower_bound(start); hole != by_start_.end() && hole->first < end;) {
      erase(hole++);
    }
  }

 private:
  using Hole = typename std::map<Number, Number>::iterator;

  void erase(Hole hole) noexcept {
    by_size_.erase({hole->second, hole->first});
    by_start_.erase(hole);
  }

  /// It reuses the hole's nodes, and so needs no memory.
  void reshape(Hole hole, Number start, Number size) noexcept {
    if (size == Number{}) return erase(hole);
    auto sized = by_size_.extract({hole->second, hole->first});
    sized.value() = {size, start};
    by_size_.insert(std::move(sized));
    auto placed = by_start_.extract(hole);
    placed.key() = start;
    placed.mapped() = size;
    by_start_.insert(std::move(placed));
  }

  /// The size of each hole.
  std::map<Number, Number> by_start_;
  /// The size and then the start of each.
  std::set<std::pair<Number, Number>> by_size_;
};

using RangeAllocator = BasicRangeAllocator<uint64_t>;

}  // namespace genvk::icd
