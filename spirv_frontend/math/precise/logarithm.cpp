// Logarithms and inverse hyperbolic functions.
//
// The argument is split as x = 2^k (1 + f) with f in [-0.25, 0.5), which is exact. Then log(x) = k
// log(2) + log(1 + f), and a polynomial gives the second term. For example, log(10) = 3 log(2) +
// log(1.25). Near 1, k is 0, so nothing cancels.
//
// The math unit's log2 may err by 8 ulp, and near 1 by any number. It only supplies the results for
// zeros, negative numbers, infinities and NaNs.

#include <cmath>
#include <numbers>

#include "spirv_frontend/math/precise/coefficients.h"
#include "spirv_frontend/math/precise/precise.h"

namespace genvk::spirv::precise {
namespace {

using std::numbers::ln2, std::numbers::log10e, std::numbers::log2e;

/// The k and f of a positive, finite number.
struct Reduced {
  Real octaves;
  Real fraction;
};

/// The k of a positive, normal number.
Integer octaves_of(Real x) { return (high_word(x) - high_word(x.like(0.75))) >> exponent_shift(x); }

Reduced reduce(Real x) {
  constexpr int kDenormalShift = 54;
  const Condition is_denormal = is_double(x) ? x < smallest_normal(x.type())
                                             : Condition(x.builder(), x.builder().boolean(false));
  const Real normal = select(is_denormal, x * std::ldexp(1.0, kDenormalShift), x);
  const Integer k = octaves_of(normal);
  const Integer shift = select(is_denormal, k.like(kDenormalShift), 0);
  return {to_real(x, k - shift), add_to_exponent(normal, -k) - 1};
}

Real log_near_one(Real fraction) {
  return fma(evaluate(kLog, fraction) * fraction, fraction, fraction);
}

/// `value` where x is positive and finite. Elsewhere, what every logarithm gives.
Real in_domain(Real x, Real value) {
  const Real nan_or_same = select(x < 0, kNan, x);
  const Real special =
      is_double(x) ? select(x == 0, -kInfinity, nan_or_same) : x.apply(ir::Op::FLog2);
  const Condition is_positive = x > 0;
  return select(is_positive & (x < kInfinity), value, special);
}

/// log(1 + x), with f computed from x itself, since 1 + x has lost x's low bits.
Real log_of_successor(Real x) {
  const Real sum = x + 1;
  const Integer k = octaves_of(sum);
  // f = x / 2^k + (1 / 2^k - 1). The limit keeps 1 / 2^k normal where it is negligible anyway.
  const Real offset = add_to_exponent(x.like(1), -min(k, 100)) - 1;
  const Real near_one = log_near_one(add_to_exponent(x, -k) + offset);
  return in_domain(sum, fma(to_real(x, k), ln2, near_one));
}

/// log(1 + `excess`), which the caller makes equal to log(x + sqrt(x^2 +- 1)). For a large x, whose
/// square may overflow, it is log(x) + log(2) instead.
Real area_function(Real x, Real excess) {
  const Condition is_large = x >= std::ldexp(1.0, digits(x) + 2);
  const Real logarithm = log_of_successor(select(is_large, x, excess));
  return logarithm + select(is_large, ln2, x.like(0));
}

}  // namespace

/// log(1 + f) = 2 atanh(s) with s = f / (2 + f), whose series falls so quickly that only the first
/// two terms need double words.
DoubleWord extended_log(Real x) {
  const auto [octaves, fraction] = reduce(x);
  const DoubleWord divisor = ordered_sum(x.like(2), fraction);
  const Real inverse = reciprocal(divisor.high);
  const Real excess = fraction * inverse * divisor.low;
  const DoubleWord s = divide({fraction, -excess}, divisor.high, inverse);
  const DoubleWord square = s * s;
  const DoubleWord series =
      ordered_sum(double_word(x, kTwoThirds), evaluate(kTwiceAtanh, square.high) * square.high);
  const DoubleWord tail = square * s * series;
  const DoubleWord near_one = ordered_sum(DoubleWord{s.high * 2, s.low * 2}, tail);
  const DoubleWord sum = ordered_sum(double_word(x, kLn2) * octaves, near_one);
  return {in_domain(x, sum.high), sum.low};
}

Real log(Real x) {
  const auto [octaves, fraction] = reduce(x);
  return in_domain(x, fma(octaves, ln2, log_near_one(fraction)));
}

Real log2(Real x) {
  const auto [octaves, fraction] = reduce(x);
  return in_domain(x, fma(log_near_one(fraction), log2e, octaves));
}

Real log10(Real x) {
  const auto [octaves, fraction] = reduce(x);
  const Real near_one = log_near_one(fraction);
  const Real rest = fma(near_one, log10e, octaves * kLog10Of2.term(x, 1));
  return in_domain(x, fma(octaves, kLog10Of2.term(x, 0), rest));
}

Real log1p(Real x) { return unless_tiny(x, log_of_successor(x)); }

/// x + sqrt(x^2 + 1) = 1 + x + x^2 / (1 + sqrt(x^2 + 1)), in which nothing cancels.
Real asinh(Real x) {
  const Real a = abs(x);
  const Real divisor = sqrt(fma(a, a, 1)) + 1;
  return unless_tiny(x, with_sign_of(area_function(a, fma(quotient(a, divisor), a, a)), x));
}

/// With t = x - 1, x + sqrt(x^2 - 1) = 1 + t + sqrt(t^2 + 2t).
Real acosh(Real x) {
  const Real t = x - 1;
  const Real value = area_function(x, t + sqrt(fma(t, t, t + t)));
  return select(x < 1, kNan, value);
}

/// atanh(x) = log(1 + 2x / (1 - x)) / 2.
Real atanh(Real x) {
  const Real a = abs(x);
  const Real inside = log_of_successor(quotient(a, 1 - a) * 2) * 0.5;
  const Real outside = select(a == 1, kInfinity, x.like(kNan));
  return unless_tiny(x, with_sign_of(select(a < 1, inside, outside), x));
}

}  // namespace genvk::spirv::precise
