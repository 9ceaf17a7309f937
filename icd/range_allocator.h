#pragma once

#include <cstdint>
#include <map>
#include <optional>

namespace genvk::icd {

/// Hands out parts of a range of numbers, lowest first, and joins them again when they return.
class RangeAllocator {
 public:
  RangeAllocator(uint64_t start, uint64_t end) : free_{{start, end}} {}

  std::optional<uint64_t> allocate(uint64_t size) {
    for (auto hole = free_.begin(); hole != free_.end(); ++hole) {
      const auto [start, end] = *hole;
      if (end - start < size) continue;
      auto rest = free_.extract(hole);
      rest.key() = start + size;
      if (rest.key() != end) free_.insert(std::move(rest));
      return start;
    }
    return std::nullopt;
  }

  /// Destructors call this, so where there is no memory to note the hole, the range is lost.
  void release(uint64_t start, uint64_t size) noexcept {
    uint64_t end = start + size;
    if (const auto next = free_.find(end); next != free_.end()) {
      end = next->second;
      free_.erase(next);
    }
    const auto after = free_.lower_bound(start);
    if (after != free_.begin() && std::prev(after)->second == start) {
      std::prev(after)->second = end;
      return;
    }
    try {
      free_.emplace_hint(after, start, end);
    } catch (const std::bad_alloc&) {
      return;
    }
  }

 private:
  /// The start and the end of each hole.
  std::map<uint64_t, uint64_t> free_;
};

}  // namespace genvk::icd
