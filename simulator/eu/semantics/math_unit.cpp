#include "simulator/eu/semantics/math_unit.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

namespace genvk::sim::eu {
namespace {

constexpr double kExpAndLogUlps = 3;
constexpr double kFinalRounding = 0x1p-24;
/// The error bound of `log`. The manual gives it as absolute for operands near 1, and as relative
/// elsewhere.
constexpr double kLogBound = 0x1p-21 - kFinalRounding;

double noise(float x) {
  return static_cast<int32_t>(std::bit_cast<uint32_t>(x) * kNoiseMultiplier);
}

float with_error(double exact, double error) {
  const auto rounded = static_cast<float>(exact);
  return rounded == exact ? rounded : static_cast<float>(exact + error);
}

float with_ulp_error(double exact, double ulps, double fraction) {
  return with_error(exact, exact * fraction * relative_bound(ulps));
}

/// The manual's bound holds for fifty turns each way. Beyond them, the error grows with the angle.
float sin_or_cos(double exact, double angle, double fraction, MathError error) {
  const double growth = std::max(1.0, std::fabs(angle) / (100 * std::numbers::pi));
  const double bound = error == MathError::Documented ? 0.0008 * growth : 0x1p-11;
  return std::clamp(with_error(exact, fraction * (bound - kFinalRounding)), -1.0F, 1.0F);
}

float logarithm(double x, double fraction, MathError error) {
  const double exact = std::log2(x);
  if (x >= 0.5 && x <= 2) return with_error(exact, fraction * kLogBound);
  return error == MathError::Documented ? with_error(exact, exact * fraction * kLogBound)
                                        : with_ulp_error(exact, kExpAndLogUlps, fraction);
}

/// The hardware takes exp(y * log(|x|)), which is undefined where that product is.
float power(double x, double y, double fraction) {
  if (std::isnan(y * std::log2(std::fabs(x)))) return std::numeric_limits<float>::quiet_NaN();
  return with_ulp_error(std::pow(std::fabs(x), y), kExpAndLogUlps, fraction);
}

}  // namespace

float approximate(hw::MathFunction function, float x, float y, MathError error) {
  using enum hw::MathFunction;
  const double fraction = noise(x) * noise_scale(error);
  const double wide = x;
  switch (function) {
    case Inv: return with_ulp_error(1 / wide, kInvAndSqrtUlps, fraction);
    case Sqrt: return with_ulp_error(std::sqrt(wide), kInvAndSqrtUlps, fraction);
    case Rsq: return with_ulp_error(1 / std::sqrt(wide), rsq_ulps(error), fraction);
    case Exp: return with_ulp_error(std::exp2(wide), kExpAndLogUlps, fraction);
    case Log: return logarithm(wide, fraction, error);
    case Sin: return sin_or_cos(std::sin(wide), wide, fraction, error);
    case Cos: return sin_or_cos(std::cos(wide), wide, fraction, error);
    case Fdiv: return x * approximate(Inv, y, 0, error);
    default: return power(wide, y, fraction);
  }
}

}  // namespace genvk::sim::eu
