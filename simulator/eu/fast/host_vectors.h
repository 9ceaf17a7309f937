// Eight dword lanes as one of the compiler's generic vectors, and for each engine the few
// operations that those lack. Everything here is inlined into a handler compiled for that engine.
#pragma once

#include <immintrin.h>

#include <cmath>
#include <cstdint>

#include "simulator/core/float_mode.h"
#include "simulator/core/half.h"

namespace genvk::sim::eu {

inline constexpr unsigned kGroup = 8;
using Bits = uint32_t __attribute__((vector_size(4 * kGroup)));
using Ints = int32_t __attribute__((vector_size(4 * kGroup)));
using Floats = float __attribute__((vector_size(4 * kGroup)));
using Qwords = uint64_t __attribute__((vector_size(4 * kGroup)));
using Words = uint16_t __attribute__((vector_size(2 * kGroup)));
using SignedWords = int16_t __attribute__((vector_size(2 * kGroup)));
/// Four lanes: half a group of eight.
using Doubles = double __attribute__((vector_size(4 * kGroup)));

// Casts between vectors keep the bits.
inline Ints ints(Bits value) { return (Ints)value; }
inline Floats floats(Bits value) { return (Floats)value; }
inline Bits bits(Ints value) { return (Bits)value; }
inline Bits bits(Floats value) { return (Bits)value; }

template <typename Vector>
auto lower(Vector x) {
  return __builtin_shufflevector(x, x, 0, 1, 2, 3);
}
template <typename Vector>
auto upper(Vector x) {
  return __builtin_shufflevector(x, x, 4, 5, 6, 7);
}
inline Floats joined(__m128 low, __m128 high) {
  return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
}

/// Expands a bit mask to a vector that has all ones in each lane whose bit is set.
inline Ints expand(uint32_t mask) {
  constexpr Bits kLaneBits{1, 2, 4, 8, 16, 32, 64, 128};
  return (kLaneBits & mask) == kLaneBits;
}

struct Sse2 {
  /// Packs the sign bit of each lane into a bit mask.
  static uint32_t compress(Floats x) {
    return _mm_movemask_ps(lower(x)) | _mm_movemask_ps(upper(x)) << 4;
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

  static Bits widened(Words words) { return __builtin_convertvector(words, Bits); }

  static Floats from_halves(Bits halves) {
    Floats x{};
    for (unsigned i = 0; i < kGroup; ++i) x[i] = static_cast<float>(from_half(halves[i]));
    return x;
  }

  static Bits to_halves(Floats x, Rounding rounding) {
    Bits halves{};
    for (unsigned i = 0; i < kGroup; ++i) halves[i] = to_half(x[i], rounding);
    return halves;
  }
};

/// A vector that a function returns through memory, as the ABI does for a type that has no copy
/// constructor. Once the function is inlined, this costs nothing.
template <typename Vector>
struct InMemory {
  InMemory(const Vector& vector) : vector(vector) {}
  InMemory(const InMemory&) = delete;
  operator Vector() const { return vector; }

  Vector vector;
};

/// Functions with and without AVX pass a 32-byte vector in different registers, and the callers of
/// these are written without it. So each takes such vectors by reference, and returns InMemory.
struct Avx2 {
  [[gnu::target("avx2")]] static uint32_t compress(const Floats& x) {
    return _mm256_movemask_ps(x);
  }

  [[gnu::target("avx2,fma")]] static InMemory<Floats> fused(const Floats& a, const Floats& b,
                                                            const Floats& c) {
    return _mm256_fmadd_ps(a, b, c);
  }

  template <Rounding kRounding>
  [[gnu::target("avx2")]] static InMemory<Floats> round(const Floats& x) {
    constexpr int kModes[] = {_MM_FROUND_TO_NEAREST_INT, _MM_FROUND_TO_POS_INF,
                              _MM_FROUND_TO_NEG_INF, _MM_FROUND_TO_ZERO};
    constexpr int kMode = kModes[static_cast<int>(kRounding)];
    return _mm256_round_ps(x, kMode);
  }

  [[gnu::target("avx2")]] static InMemory<Doubles> root(const Doubles& x) {
    return _mm256_sqrt_pd(x);
  }

  [[gnu::target("avx2")]] static InMemory<Bits> widened(Words words) {
    return (Bits)_mm256_cvtepu16_epi32((__m128i)words);
  }

  [[gnu::target("avx2,f16c")]] static InMemory<Floats> from_halves(const Bits& halves) {
    return _mm256_cvtph_ps((__m128i) __builtin_convertvector(halves, Words));
  }

  /// Ignores `rounding`, because the caller has already put the host in that mode.
  [[gnu::target("avx2,f16c")]] static InMemory<Bits> to_halves(const Floats& x,
                                                               Rounding /*rounding*/) {
    return (Bits)_mm256_cvtepu16_epi32(_mm256_cvtps_ph(x, _MM_FROUND_CUR_DIRECTION));
  }
};

}  // namespace genvk::sim::eu
