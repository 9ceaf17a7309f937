// Unaligned access to registers and memory, and sets of lanes.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace genvk::sim::eu {

template <typename T>
T load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
void store(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

/// Zero-extends an element of 1, 2, 4 or 8 bytes.
inline uint64_t load_element(const std::byte* from, unsigned bytes) {
  switch (bytes) {
    case 1: return load<uint8_t>(from);
    case 2: return load<uint16_t>(from);
    case 4: return load<uint32_t>(from);
    default: return load<uint64_t>(from);
  }
}

inline void store_element(std::byte* to, unsigned bytes, uint64_t value) {
  switch (bytes) {
    case 1: return store<uint8_t>(to, value);
    case 2: return store<uint16_t>(to, value);
    case 4: return store<uint32_t>(to, value);
    default: return store<uint64_t>(to, value);
  }
}

constexpr uint64_t low_bits(unsigned count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

constexpr int64_t sign_extend(uint64_t value, unsigned bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

/// The indices of the set bits of a mask, for a range-based loop.
class EachBit {
 public:
  constexpr explicit EachBit(uint32_t mask) : mask_(mask) {}
  constexpr EachBit begin() const { return *this; }
  static constexpr EachBit end() { return EachBit(0); }
  constexpr unsigned operator*() const { return std::countr_zero(mask_); }
  constexpr void operator++() { mask_ &= mask_ - 1; }
  bool operator==(const EachBit&) const = default;

 private:
  uint32_t mask_;
};

}  // namespace genvk::sim::eu
