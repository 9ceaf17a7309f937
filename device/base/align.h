// Rounding up, and the two sizes that GPU memory is most often aligned to.
#pragma once

#include <cstdint>

namespace genvk::device {

inline constexpr uint32_t kPageBytes = 4096;
inline constexpr uint32_t kCacheLineBytes = 64;

constexpr uint64_t divide_up(uint64_t value, uint64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr uint64_t align_up(uint64_t value, uint64_t alignment) {
  return divide_up(value, alignment) * alignment;
}

}  // namespace genvk::device
