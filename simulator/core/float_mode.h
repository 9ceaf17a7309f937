// Rounding and denormals: the modes of cr0, and how the host's own arithmetic takes them on.
#pragma once

#include <xmmintrin.h>

#include <cstdint>

namespace genvk::sim::eu {

/// In the order of cr0's field.
enum class Rounding : uint8_t { NearestEven, Up, Down, TowardZero };

/// How far the results of `math` may lie from the exact ones.
enum class MathError : uint8_t {
  None,
  /// The manual's bounds, or Vulkan's where that is tighter: Mesa conforms with the bare
  /// instructions.
  Conformant,
  /// The bounds of the Ivy Bridge manual, volume 4 part 3, 6.41.
  Documented,
};

namespace cr0 {
inline constexpr uint32_t kAlternateFloatMode = 1 << 0;
inline constexpr uint32_t kAccumulatorDisable = 1 << 1;
inline constexpr uint32_t kSingleProgramFlow = 1 << 2;
inline constexpr unsigned kRoundingShift = 4;
inline constexpr uint32_t kKeepDoubleDenormals = 1 << 6;
inline constexpr uint32_t kKeepFloatDenormals = 1 << 7;
inline constexpr uint32_t kKeepHalfDenormals = 1 << 10;

constexpr Rounding rounding(uint32_t control) { return Rounding(control >> kRoundingShift & 3); }
}  // namespace cr0

/// A value of the host's MXCSR.
constexpr uint32_t host_float_mode(Rounding rounding, bool keep_denormals) {
  constexpr uint32_t kRoundingBits[] = {_MM_ROUND_NEAREST, _MM_ROUND_UP, _MM_ROUND_DOWN,
                                        _MM_ROUND_TOWARD_ZERO};
  constexpr uint32_t kFlushInputs = 1 << 6;
  return _MM_MASK_MASK | kRoundingBits[static_cast<unsigned>(rounding)] |
         (keep_denormals ? 0 : _MM_FLUSH_ZERO_ON | kFlushInputs);
}

inline constexpr uint32_t kIeeeFloatMode = host_float_mode(Rounding::NearestEven, true);

/// Puts the host in a mode until the end of the scope. A switch is slow, so it is skipped when
/// the caller knows that the mode is `current` already.
class ScopedFloatMode {
 public:
  explicit ScopedFloatMode(uint32_t wanted, uint32_t current = _mm_getcsr())
      : previous_(current), differs_(((wanted ^ current) & ~_MM_EXCEPT_MASK) != 0) {
    if (differs_) _mm_setcsr(wanted);
  }
  ~ScopedFloatMode() {
    if (differs_) _mm_setcsr(previous_);
  }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;

 private:
  uint32_t previous_;
  bool differs_;
};

}  // namespace genvk::sim::eu
