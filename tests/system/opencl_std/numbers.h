// OpenCL C's scalar types, modelled in x86's long double, which holds each of their values exactly.
#pragma once

#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace genvk::test {

using Number = long double;
using Random = std::mt19937_64;

inline constexpr Number kInfinity = HUGE_VALL;
inline constexpr Number kPi = 3.14159265358979323846264338327950288L;

enum class Rounding { Nearest, Zero, Up, Down };

Number round_to_whole(Number x, Rounding rounding);

struct Type {
  const char* name;
  int width;
  /// The bits of a float's significand. 0 for an integer.
  int digits = 0;
  bool is_signed = true;

  bool is_float() const { return digits != 0; }
  Number largest() const;
  Number lowest() const;
  Number value_of(uint64_t bits) const;
  /// The number must be one of the type's, except that an integer wraps.
  uint64_t bits_of(Number x) const;

  // The rest is for floats.
  int max_exponent() const { return (1 << (width - digits - 1)) - 1; }
  Number smallest_normal() const { return std::ldexp(1.0L, 1 - max_exponent()); }
  bool is_denormal(Number x) const { return x != 0 && std::fabs(x) < smallest_normal(); }
  /// The distance between the floats around x.
  Number ulp(Number x) const;
  Number round(Number x, Rounding rounding = Rounding::Nearest) const;
  /// Both signs of 0, of infinity, of the extremes and of numbers around 1, and a NaN.
  std::vector<Number> edge_values() const;
};

inline constexpr Type kHalf{"half", 16, 11};
inline constexpr Type kFloat{"float", 32, 24};
inline constexpr Type kDouble{"double", 64, 53};
inline constexpr Type kIntegers[] = {
    {"char", 8}, {"uchar", 8, 0, false}, {"short", 16}, {"ushort", 16, 0, false},
    {"int", 32}, {"uint", 32, 0, false}, {"long", 64},  {"ulong", 64, 0, false}};

/// A number in [low, high).
Number uniform(Random& random, Number low, Number high);
/// The bits of an integer of any magnitude, often near a power of two or a tie between floats.
uint64_t random_integer(Random& random);

}  // namespace genvk::test
