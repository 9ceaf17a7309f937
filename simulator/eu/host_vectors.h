// Eight dword lanes as one of the compiler's generic vectors, and for each engine the few
// operations that those lack. Everything here is inlined into a handler compiled for that engine.
#pragma once

#include <immintrin.h>

#include <cmath>
#include <cstdint>

#include "simulator/eu/float_mode.h"

namespace genvk::sim::eu {

inline constexpr unsigned kGroup = 8;
using Bits = uint32_t __attribute__((vector_size(4 * kGroup)));
using Ints = int32_t __attribute__((vector_size(4 * kGroup)));
using Floats = float __attribute__((vector_size(4 * kGroup)));
using Doubles = double __attribute__((vector_size(4 * kGroup)));  ///< Half a group.

// Casts between vectors keep the bits.
inline Ints ints(Bits value) { return (Ints)value; }
inline Floats floats(Bits value) { return (Floats)value; }
inline Bits bits(Ints value) { return (Bits)value; }
inline Bits bits(Floats value) { return (Bits)value; }

/// All ones in the lanes whose bit is set.
inline Ints expand(uint32_t mask) {
  constexpr Bits kLaneBits{1, 2, 4, 8, 16, 32, 64, 128};
  return (kLaneBits & mask) == kLaneBits;
}

struct Sse2 {
  /// The sign bit of each lane.
  static uint32_t compress(Floats x) {
    return _mm_movemask_ps(__builtin_shufflevector(x, x, 0, 1, 2, 3)) |
           _mm_movemask_ps(__builtin_shufflevector(x, x, 4, 5, 6, 7)) << 4;
  }

  static Floats fused(Floats a, Floats b, Floats c) {
    for (unsigned i = 0; i < kGroup; ++i) c[i] = std::fma(a[i], b[i], c[i]);
    return c;
  }

  template <Rounding kRounding>
  static Floats round(Floats x) {
    for (unsigned i = 0; i < kGroup; ++i) {
      if (kRounding == Rounding::NearestEven) x[i] = roundevenf(x[i]);
      if (kRounding == Rounding::Up) x[i] = std::ceil(x[i]);
      if (kRounding == Rounding::Down) x[i] = std::floor(x[i]);
      if (kRounding == Rounding::TowardZero) x[i] = std::trunc(x[i]);
    }
    return x;
  }

  static Doubles root(Doubles x) {
    for (unsigned i = 0; i < kGroup / 2; ++i) x[i] = std::sqrt(x[i]);
    return x;
  }
};

struct Avx2 {
  [[gnu::target("avx2")]] static uint32_t compress(Floats x) { return _mm256_movemask_ps(x); }

  [[gnu::target("avx2,fma")]] static Floats fused(Floats a, Floats b, Floats c) {
    return _mm256_fmadd_ps(a, b, c);
  }

  template <Rounding kRounding>
  [[gnu::target("avx2")]] static Floats round(Floats x) {
    constexpr int kModes[] = {_MM_FROUND_TO_NEAREST_INT, _MM_FROUND_TO_POS_INF,
                              _MM_FROUND_TO_NEG_INF, _MM_FROUND_TO_ZERO};
    constexpr int kMode = kModes[static_cast<int>(kRounding)];
    return _mm256_round_ps(x, kMode);
  }

  [[gnu::target("avx2")]] static Doubles root(Doubles x) { return _mm256_sqrt_pd(x); }
};

}  // namespace genvk::sim::eu
