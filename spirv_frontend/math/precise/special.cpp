// The error functions and the gamma functions.
//
// erf is a polynomial near 0. Further out, erfc is e^(-x^2) times a smooth function, which is a
// polynomial once t = (x - 2) / (x + 2) has drawn in its long tail. Near 0, erfc is 1 - erf.
//
// For x >= 3.5, log(gamma(x)) is Stirling's formula with a fitted remainder. Below that, gamma(x +
// 1) = x gamma(x) moves x to within 1/2 of 2, where the logarithm is a polynomial. The reflection
// gamma(-x) = -pi / (x sin(pi x) gamma(x)) gives the negative half.

#include <cmath>
#include <numbers>

#include "spirv_frontend/math/precise/coefficients.h"
#include "spirv_frontend/math/precise/precise.h"

namespace genvk::spirv::precise {
namespace {

using std::numbers::pi;

/// Below this magnitude, gamma(x) rounds to 1 / x.
constexpr double kTiny = 0x1p-60;

Real erf_near_zero(Real x) { return evaluate(kErf, x * x) * x; }

/// erfc(x) for x >= 0.5. From 28 on, even a double underflows.
Real erfc_tail(Real x) {
  const Real bounded = min(x, 28);
  const Real inverse = reciprocal(bounded + 2);
  const Real factor = evaluate(kErfc, (bounded - 2) * inverse) * inverse;
  return exp_times(exact_product(-bounded, bounded), factor);
}

/// Stirling's formula, as (x - 1/2) (log(x) - 1) + (log(2 pi) - 1) / 2 + remainder.
DoubleWord log_gamma_of_large(Real x) {
  const Real inverse = reciprocal(min(x, 0x1p60));
  const Real rest =
      fma(evaluate(kStirling, inverse * inverse), inverse, (std::log(2 * pi) - 1) / 2);
  const DoubleWord logarithm = ordered_sum(extended_log(x), x.like(-1));
  return ordered_sum(logarithm * (x - 0.5), rest);
}

/// gamma(x) for x >= 0 is e^logarithm, divided or else multiplied by the factor.
struct Gamma {
  DoubleWord logarithm;
  Real factor;
  Condition divides;
};

Gamma gamma_of_positive(Real x) {
  const Real whole = nearest_integer(min(x, 4)).real;
  const Real offset = x - whole;
  const Real near_two = evaluate(kLogGamma, offset) * offset;
  const DoubleWord large = log_gamma_of_large(x);
  const Condition is_small = whole < 4;
  // The factors that lie between x and 2 + offset, for a `whole` of 0, 1 and 3.
  const Real between[] = {fma(x, x, x), x, x - 1};
  Real factor = select(whole == 0, between[0], 1);
  factor = select(whole == 1, between[1], factor);
  factor = select(whole == 3, between[2], factor);
  return {
      {select(is_small, near_two, large.high), select(is_small, 0, large.low)}, factor, whole < 2};
}

}  // namespace

/// The tail needs only a small absolute error here, which takes much less than erfc_tail does. Past
/// the end of its polynomial, the result rounds to 1.
Real erf(Real x) {
  const Real near_zero = erf_near_zero(x);
  const Real tail = exp2(evaluate(kErfTail, min(abs(x) - 1, is_double(x) ? 5 : 3)));
  const Real far = with_sign_of(1 - tail, x);
  return select(abs(x) >= 1, far, near_zero);
}

Real erfc(Real x) {
  const Real near_zero = 1 - erf_near_zero(x);
  const Real tail = erfc_tail(abs(x));
  const Real mirrored = 2 - tail;
  const Real far = select(x < 0, mirrored, tail);
  return select(abs(x) >= 0.5, far, near_zero);
}

Real tgamma(Real x) {
  const Real a = abs(x);
  const auto [logarithm, factor, divides] = gamma_of_positive(a);
  const Real above = select(divides, 1, factor);
  const Real below = select(divides, factor, 1);
  const Real sine = sinpi(a);
  const Condition is_reflected = x <= -kTiny;
  const Real numerator = select(is_reflected, below * -pi, above);
  const Real denominator = select(is_reflected, above * a * sine, with_sign_of(below, x));
  const DoubleWord exponent{negate_if(is_reflected, logarithm.high),
                            negate_if(is_reflected, logarithm.low)};
  const Real value = exp_times(exponent, numerator / denominator);
  return select(is_reflected & (sine == 0), kNan, value);
}

/// OpenCL sets no bound. The error is a few ulps, but absolute near the zeros of the negative half.
Real lgamma(Real x) {
  const Real a = abs(x);
  const auto [logarithm, factor, divides] = gamma_of_positive(a);
  const Real of_magnitude = logarithm.high + (negate_if(divides, log(factor)) + logarithm.low);
  const Real reflected = std::log(pi) - log(abs(a * sinpi(a))) - of_magnitude;
  const Real value = select(x <= -kTiny, reflected, of_magnitude);
  // An overflow or an infinite argument leaves a NaN on the way.
  const Real infinity_or_nan = a + kInfinity;
  return select(is_nan(value), infinity_or_nan, value);
}

Integer sign_of_gamma(Real x) {
  const Real sign = select(x > 0, 1, sinpi(x));
  const Integer one(x.builder(), x.builder().u32(1));
  const Integer otherwise = select(sign < 0, one.like(-1), 0);
  return select(sign > 0, one, otherwise);
}

}  // namespace genvk::spirv::precise
