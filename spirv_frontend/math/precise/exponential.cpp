// Exponential and hyperbolic functions.
//
// The argument is split as x = n log(2) + r with |r| <= 0.35, so that e^x = 2^n e^r, and a
// polynomial gives e^r. For example, e^10 = 2^14 e^0.296. The product n log(2) is taken off in two
// fused steps (Cody and Waite), of which the first is exact.
//
// The math unit's exp2 may err by 3 ulp. That is just within the bound of exp2, and leaves nothing
// for the change of base that exp and exp10 need.

#include <cmath>
#include <numbers>

#include "spirv_frontend/math/precise/coefficients.h"
#include "spirv_frontend/math/precise/precise.h"

namespace genvk::spirv::precise {
namespace {

using std::numbers::ln10, std::numbers::ln2, std::numbers::log2e;

struct Reduced {
  Real remainder;
  Integer octaves;
};

/// Splits x into octaves * step + remainder.
Reduced reduce(Real x, const Constant& step) {
  const auto [count, octaves] = nearest_integer(x * (1 / step.high));
  const Real rough = fma(count, -step.term(x, 0), x);
  return {fma(count, -step.term(x, 1), rough), octaves};
}

Real exp_near_zero(Real x) { return fma(fma(evaluate(kExp, x), x, 1), x, 1); }

/// x * 2^n in two steps, so that n may reach twice the range of exponents. Only the second rounds.
Real scale(Real x, Integer n) {
  const Integer half = n >> 1;
  const Real partly = x * add_to_exponent(x.like(1), half);
  return partly * add_to_exponent(x.like(1), n - half);
}

double next_float_up_from(double limit) {
  const auto nearest = static_cast<float>(limit);
  return nearest < limit ? std::nextafter(nearest, HUGE_VALF) : nearest;
}

/// 2^octaves e^remainder where that is in range, which it tells from x. The function doubles as x
/// grows by `step`.
Real finish(Real x, double step, Reduced reduced) {
  const Real significand = exp_near_zero(reduced.remainder);
  // With no denormals to make, a float's exponent needs only an integer addition.
  const Real value = is_double(x) ? scale(significand, reduced.octaves)
                                  : add_to_exponent(significand, reduced.octaves);
  const double lowest = is_double(x) ? -1080 * step : next_float_up_from(-126 * step);
  const double beyond = is_double(x) ? 1030 * step : next_float_up_from(128 * step);
  const Real infinity_or_nan = x + kInfinity;
  const Real bounded = select(x < beyond, value, infinity_or_nan);
  return select(x < lowest, 0, bounded);
}

/// (e^x + sign * e^-x) / 2 for x >= 0.
Real mean_of_exponentials(Real x, double sign) {
  const Real half = exp_times(double_word(x), x.like(0.5));
  return fma(reciprocal(min(half, 0x1p60)), sign / 4, half);
}

}  // namespace

Real exp_times(DoubleWord t, Real factor) {
  // Past this limit the result is infinite or zero, with any factor that a caller has.
  const Real limit = t.high.like(is_double(t.high) ? 800 : 130);
  const Condition is_beyond = abs(t.high) > limit;
  const Reduced reduced = reduce(select(is_beyond, with_sign_of(limit, t.high), t.high), kLn2);
  const Real remainder = reduced.remainder + select(is_beyond, -0.0, t.low);
  return scale(exp_near_zero(remainder) * factor, reduced.octaves);
}

Real exp(Real x) { return finish(x, ln2, reduce(x, kLn2)); }

Real exp2(Real x) {
  if (!is_double(x)) return x.apply(ir::Op::FExp2);
  const auto [whole, octaves] = nearest_integer(x);
  return finish(x, 1, {(x - whole) * ln2, octaves});
}

Real exp10(Real x) {
  const Reduced reduced = reduce(x, kLog10Of2);
  return finish(x, kLog10Of2.high, {reduced.remainder * ln10, reduced.octaves});
}

/// e^x - 1 = 2^n (e^r - 1) + (2^n - 1). Half of that is computed, since 2^n alone may overflow.
Real expm1(Real x) {
  const auto [r, octaves] = reduce(clamp(x, -64, is_double(x) ? 709.9 : 88.9), kLn2);
  const Real near_zero = fma(evaluate(kExp, r) * r, r, r);
  const Real half_scale = add_to_exponent(x.like(0.5), octaves);
  return unless_tiny(x, fma(half_scale, near_zero, half_scale - 0.5) * 2);
}

Real sinh(Real x) {
  const Real a = abs(x);
  const Real near_zero = odd_series(kSinh, a);
  const Real far = mean_of_exponentials(a, -1);
  return with_sign_of(select(a < 1, near_zero, far), x);
}

/// cosh(0) must be exactly 1, which the reciprocal does not promise.
Real cosh(Real x) {
  const Real mean = mean_of_exponentials(abs(x), 1);
  return select(x == 0, 1, mean);
}

/// tanh(x) = 1 - 2 / (e^2x + 1). From 0.75 on, that damps the error of the math unit's exp2 enough.
Real tanh(Real x) {
  const Real a = abs(x);
  const Real near_zero = odd_series(kTanh, a);
  const Real growth = is_double(x) ? exp(min(a, 32) * 2) : exp2(a * (2 * log2e));
  const Real far = fma(reciprocal(growth + 1), -2, 1);
  return with_sign_of(select(a >= 0.75, far, near_zero), x);
}

}  // namespace genvk::spirv::precise
