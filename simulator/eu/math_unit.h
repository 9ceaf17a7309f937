// The float functions of `math`, which are approximations.
//
// Each errs by up to the bound in the Ivy Bridge manual (volume 4 part 3, "math"), or by Vulkan's
// where that is tighter, since the hardware conforms. The error depends on the operands alone.
// A result that a float holds exactly, which covers the manual's special cases, has none.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "hardware/isa/instruction.h"

namespace genvk::sim::eu {

namespace math_detail {

/// Between -1 and 1.
inline double noise(float x) {
  return static_cast<int32_t>(std::bit_cast<uint32_t>(x) * 0x9e3779b1U) * 0x1p-31;
}

inline float off_by(double exact, double error) {
  const auto rounded = static_cast<float>(exact);
  return rounded == exact ? rounded : static_cast<float>(exact + error);
}

/// The final rounding uses up half a unit in the last place.
inline float off_by_ulps(double exact, double ulps, double share) {
  return off_by(exact, exact * share * (ulps - 0.5) * 0x1p-24);
}

inline float wave(double exact, double share) {
  constexpr double kBound = 0x1p-11 - 0x1p-24;
  return std::clamp(off_by(exact, share * kBound), -1.0F, 1.0F);
}

inline float logarithm(float x, double share) {
  const double exact = std::log2(double{x});
  const bool near_one = x >= 0.5F && x <= 2;
  return near_one ? off_by(exact, share * (0x1p-21 - 0x1p-24)) : off_by_ulps(exact, 3, share);
}

}  // namespace math_detail

/// `error` scales the error, from 0 to 1.
inline float approximate(hw::MathFunction function, float x, float y, double error) {
  using enum hw::MathFunction;
  using namespace math_detail;
  const double share = noise(x) * error;
  const double wide = x;
  switch (function) {
    case Inv: return off_by_ulps(1 / wide, 1, share);
    case Sqrt: return off_by_ulps(std::sqrt(wide), 1, share);
    case Rsq: return off_by_ulps(1 / std::sqrt(wide), 2, share);
    case Exp: return off_by_ulps(std::exp2(wide), 3, share);
    case Log: return logarithm(x, share);
    case Sin: return wave(std::sin(wide), share);
    case Cos: return wave(std::cos(wide), share);
    case Fdiv: return x * off_by_ulps(1 / double{y}, 1, noise(y) * error);
    default: break;
  }
  // The hardware takes exp(y * log(|x|)), which is undefined where that product is.
  const bool undefined = std::isnan(std::log2(std::fabs(wide)) * y);
  return undefined ? std::numeric_limits<float>::quiet_NaN()
                   : off_by_ulps(std::pow(std::fabs(wide), double{y}), 3, share);
}

}  // namespace genvk::sim::eu
