// Arc sine, arc cosine and arc tangent.
//
// An identity brings each argument into the range of one odd polynomial: asin(x) = pi/2 - 2
// asin(sqrt((1 - x) / 2)) for x above 1/2, and atan(x) = pi/2 - atan(1 / x) for x above 1. Both
// sides of a choice are computed, and a select picks one.

#include <numbers>

#include "spirv_frontend/math/division.h"
#include "spirv_frontend/math/precise/coefficients.h"
#include "spirv_frontend/math/precise/precise.h"

namespace genvk::spirv::precise {
namespace {

using std::numbers::pi;

/// asin(|x|) if `is_central`, and otherwise acos(|x|) / 2.
struct ArcSine {
  Condition is_central;
  Real angle;
};

ArcSine arc_sine_of_magnitude(Real x) {
  const Real a = abs(x);
  const Condition is_central = a < 0.5;
  const Real half_chord = sqrt(fma(a, -0.5, 0.5));
  return {is_central, odd_series(kAsin, select(is_central, a, half_chord))};
}

/// atan(y / x) for x, y >= 0, given the smaller of them over the larger.
Real first_quadrant(Real ratio, Condition is_steep) {
  const Real angle = odd_series(kAtan, ratio);
  return select(is_steep, pi / 2 - angle, angle);
}

}  // namespace

Real asin(Real x) {
  const auto [is_central, angle] = arc_sine_of_magnitude(x);
  const Real outer = fma(angle, -2, kHalfPi.term(x, 0)) + kHalfPi.term(x, 1);
  return with_sign_of(select(is_central, angle, outer), x);
}

Real acos(Real x) {
  const auto [is_central, angle] = arc_sine_of_magnitude(x);
  const Real central = pi / 2 - with_sign_of(angle, x);
  const Real near_zero = angle * 2;
  const Real near_pi = pi - near_zero;
  return select(is_central, central, select(x < 0, near_pi, near_zero));
}

Real atan(Real x) {
  const Real a = abs(x);
  const Condition is_steep = a > 1;
  const Real inverse = reciprocal(min(a, 0x1p60));
  return with_sign_of(first_quadrant(select(is_steep, inverse, a), is_steep), x);
}

Real atan2(Real y, Real x) {
  const Real height = abs(y);
  const Real width = abs(x);
  const Condition is_steep = width < height;
  const Real smaller = select(is_steep, width, height);
  const Real larger = select(is_steep, height, width);
  const Real ratio = is_double(x) ? smaller / larger : divide_in_full_range(smaller, larger);
  const Real within = first_quadrant(ratio, is_steep);
  // For two zeros or two infinities the quotient is a NaN.
  const Real diagonal = select(larger == 0, 0, x.like(pi / 4));
  const Real angle = select(height == width, diagonal, within);
  const Real mirrored = pi - angle;
  return with_sign_of(select(high_word(x) < 0, mirrored, angle), y);
}

/// Adding the low term could turn -0 into +0, so the sign is put on afterwards.
Real in_half_turns(Real angle) {
  const Real a = abs(angle);
  return with_sign_of(fma(a, kInversePi.term(a, 0), a * kInversePi.term(a, 1)), angle);
}

}  // namespace genvk::spirv::precise
