#include "simulator/eu/math_unit.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace genvk::sim::eu {
namespace {

constexpr double kExpAndLogUlps = 3;
// Absolute bounds, less the final rounding.
constexpr double kWaveBound = 0x1p-11 - 0x1p-24;
constexpr double kLogNearOneBound = 0x1p-21 - 0x1p-24;

double noise(float x) {
  return static_cast<int32_t>(std::bit_cast<uint32_t>(x) * kNoiseMultiplier) * kNoiseScale;
}

float off_by(double exact, double error) {
  const auto rounded = static_cast<float>(exact);
  return rounded == exact ? rounded : static_cast<float>(exact + error);
}

float off_by_ulps(double exact, double ulps, double share) {
  return off_by(exact, exact * share * relative_bound(ulps));
}

float wave(double exact, double share) {
  return std::clamp(off_by(exact, share * kWaveBound), -1.0F, 1.0F);
}

float logarithm(double x, double share) {
  const bool near_one = x >= 0.5 && x <= 2;
  return near_one ? off_by(std::log2(x), share * kLogNearOneBound)
                  : off_by_ulps(std::log2(x), kExpAndLogUlps, share);
}

/// The hardware takes exp(y * log(|x|)), which is undefined where that product is.
float power(double x, double y, double share) {
  if (std::isnan(y * std::log2(std::fabs(x)))) return std::numeric_limits<float>::quiet_NaN();
  return off_by_ulps(std::pow(std::fabs(x), y), kExpAndLogUlps, share);
}

}  // namespace

float approximate(hw::MathFunction function, float x, float y, double error) {
  using enum hw::MathFunction;
  const double share = noise(x) * error;
  const double wide = x;
  switch (function) {
    case Inv: return off_by_ulps(1 / wide, kInvAndSqrtUlps, share);
    case Sqrt: return off_by_ulps(std::sqrt(wide), kInvAndSqrtUlps, share);
    case Rsq: return off_by_ulps(1 / std::sqrt(wide), kRsqUlps, share);
    case Exp: return off_by_ulps(std::exp2(wide), kExpAndLogUlps, share);
    case Log: return logarithm(wide, share);
    case Sin: return wave(std::sin(wide), share);
    case Cos: return wave(std::cos(wide), share);
    case Fdiv: return x * approximate(Inv, y, 0, error);
    default: return power(wide, y, share);
  }
}

}  // namespace genvk::sim::eu
