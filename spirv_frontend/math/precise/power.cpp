// Powers and nth roots, as x^y = e^(y log(x)).
//
// An absolute error in the exponent becomes a relative error of the result, and the exponent
// reaches 88 for floats and 709 for doubles. So the logarithm and the product are double words.
// The product also gives most of the special cases by itself: 0^-1 is e^(-1 * -infinity).

#include "gen_ir/core/evaluate.h"
#include "spirv_frontend/math/precise/precise.h"
#include "spirv_frontend/math/precise/toolkit.h"

namespace genvk::spirv::precise {
namespace {

/// The error of x^n by products grows with n, and is at most n - 1 ulp.
constexpr int kMaxRepeatedProduct = 8;

/// x^n by squaring, if n is a small, positive, whole number. Otherwise nothing.
std::optional<Real> repeated_product(Real x, double n) {
  if (!(n >= 1 && n <= kMaxRepeatedProduct) || n != static_cast<int>(n)) return std::nullopt;
  std::optional<Real> product;
  for (int rest = static_cast<int>(n); rest != 0; rest /= 2, x = x * x) {
    if (rest % 2 != 0) product = product ? *product * x : x;
  }
  return product;
}

/// `magnitude`, with the sign of x if `is_odd`.
Real with_parity(Real magnitude, Real x, Condition is_odd) {
  return select(is_odd, with_sign_of(magnitude, x), magnitude);
}

}  // namespace

Real powr(Real x, Real y) { return exp_times(extended_log(x) * y, x.like(1)); }

std::optional<Real> small_whole_power(Real x, Real y) {
  const auto bits = x.builder().function().as_constant(y);
  return bits ? repeated_product(x, ir::float_value(y.type(), *bits)) : std::nullopt;
}

Real pow(Real x, Real y) {
  if (const std::optional<Real> product = small_whole_power(x, y)) return *product;
  const Real a = abs(x);
  const Condition is_whole = trunc(y) == y;
  const Real half = y * 0.5;
  const Condition is_odd = is_whole & (trunc(half) != half);
  // In 1^infinity and 1^NaN, the product is a NaN but the power is 1.
  const Real magnitude = select(a == 1, 1, powr(a, y));
  const Condition is_negative = x < 0;
  const Condition has_no_real_power = is_negative & is_finite(x) & !is_whole;
  const Real value = select(has_no_real_power, kNan, with_parity(magnitude, x, is_odd));
  return select(y == 0, 1, value);
}

Real pown(Real x, Integer n) {
  if (const auto bits = x.builder().function().as_constant(n)) {
    if (const auto product = repeated_product(x, static_cast<int32_t>(*bits))) return *product;
  }
  // A float does not hold every int, but it holds both of these parts.
  const Real upper = to_real(x, n & ~0xff);
  const DoubleWord y = ordered_sum(upper, to_real(x, n & 0xff));
  const Real magnitude = exp_times(extended_log(abs(x)) * y, x.like(1));
  const Real value = with_parity(magnitude, x, (n & 1) != 0);
  return select(n == 0, 1, value);
}

/// An n that a float does not hold makes the exponent so small that its rounding does no harm.
Real rootn(Real x, Integer n) {
  const Real divisor = to_real(x, n);
  const DoubleWord logarithm = extended_log(abs(x));
  const Real magnitude = exp_times(divide(logarithm, divisor, reciprocal(divisor)), x.like(1));
  const Condition is_odd = (n & 1) != 0;
  const Condition has_no_real_root = (x < 0) & !is_odd;
  const Real value = with_parity(magnitude, x, is_odd);
  return select(has_no_real_root | (n == 0), kNan, value);
}

}  // namespace genvk::spirv::precise
