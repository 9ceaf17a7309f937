// Reproducible pseudo-random contents for storage that has not been written, so that a kernel which
// reads it gives wrong results instead of plausible zeros.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace genvk::sim::eu {

/// Hashes `key` to 64 pseudo-random bits.
constexpr uint64_t garbage(uint64_t key) {
  uint64_t bits = (key + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
  return bits ^ bits >> 32;
}

inline constexpr size_t kGarbagePageBytes = 4096;

/// Returns kGarbagePageBytes of pseudo-random bytes, which depend only on `key`.
const std::byte* garbage_page(uint64_t key);
void fill_with_garbage(std::span<std::byte> bytes, uint64_t key);

}  // namespace genvk::sim::eu
