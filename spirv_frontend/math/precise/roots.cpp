// Square roots, their inverses, cube roots and the lengths of vectors.
//
// A root starts from the math unit's estimate, which Newton-Raphson steps refine. A length is the
// root of a sum of squares. Only if that sum has overflowed, or come close to underflow, does a
// branch sum the squares again, of components scaled by a power of two.

#include "spirv_frontend/math/precise/precise.h"
#include "spirv_frontend/math/precise/toolkit.h"

namespace genvk::spirv::precise {
namespace {

using ir::Op;
using ir::Value;

/// Whether the sum is infinite, a NaN, or so small that a square which underflowed would matter.
Condition needs_scaling(Real sum) {
  const Condition is_large_enough = sum >= (is_double(sum) ? 0x1p-900 : 0x1p-90);
  return !(is_large_enough & (sum < kInfinity));
}

/// The factor that brings the components of such a sum into the middle of the range, or its
/// inverse.
Real scale_for(Real sum, bool inverse = false) {
  const double factor = is_double(sum) ? 0x1p600 : 0x1p80;
  const double up = inverse ? 1 / factor : factor;
  return select(sum < 1, up, sum.like(1 / up));
}

std::vector<Real> times(std::vector<Real> vector, Real factor) {
  for (Real& x : vector) x = x * factor;
  return vector;
}

Real scaled_length(const std::vector<Real>& vector, Real sum) {
  const Real root = sqrt(sum_of_squares(times(vector, scale_for(sum))));
  return root * scale_for(sum, true);
}

Condition has_infinity(const std::vector<Real>& vector) {
  Real largest = abs(vector[0]);
  for (const Real x : std::span(vector).subspan(1)) largest = max(largest, abs(x));
  return largest == kInfinity;
}

/// Infinite components count as 1 and the others then as 0, and a vector of zeros stays as it is.
std::vector<Real> scaled_normalize(std::vector<Real> vector, Real sum) {
  const Condition is_infinite = has_infinity(vector);
  for (Real& x : vector) {
    const Real unit = with_sign_of(x.like(1), x);
    const Real limit = select(abs(x) == kInfinity, unit, x * 0);
    x = select(is_infinite, limit, x);
  }
  const Real scale = select(is_infinite, 1, scale_for(sum));
  const Real scaled_sum = sum_of_squares(times(vector, scale));
  const Real factor = select(scaled_sum == 0, 1, rsqrt(scaled_sum));
  // Scaling up comes first and scaling down last, so that no small component underflows early.
  vector = times(times(vector, max(scale, 1)), factor);
  return times(vector, min(scale, 1));
}

std::vector<Value> values_of(const std::vector<Real>& vector) {
  return {vector.begin(), vector.end()};
}

}  // namespace

/// A double's root must be correctly rounded, and the IR's may be a neighbour of that. By
/// Tuckerman's test, y is right if y * (y - ulp) < x <= y * (y + ulp).
Real square_root(Real x) {
  if (!is_double(x)) return sqrt(x);
  // The scaling keeps the differences from underflowing to zero.
  const Condition is_tiny = x < 0x1p-500;
  const Real scaled = x * select(is_tiny, 0x1p600, x.like(1));
  const Real root = sqrt(scaled);
  const Real above = from_bits(root.bits() + 1);
  const Real below = from_bits(root.bits() - 1);
  const Real not_too_small = select(fma(root, above, -scaled) < 0, above, root);
  const Real rounded = select(fma(root, below, -scaled) >= 0, below, not_too_small);
  return rounded * select(is_tiny, 0x1p-300, x.like(1));
}

/// One step takes the math unit's 3 ulp below OpenCL's 2. The expansion for doubles needs none.
Real rsqrt(Real x) {
  const Real estimate = x.apply(Op::FRsqrt);
  if (is_double(x)) return estimate;
  // For 0 and infinity the error is a NaN. The minimum drops it, and the step then changes nothing.
  const Real error = min(fma(x * estimate, -estimate, 1), 1);
  return fma(estimate * 0.5, error, estimate);
}

/// With |x| = 2^(3q) m, the root is 2^q times that of m. A step is y += (m - y^3) / (3 y^2). Its
/// divisor stays that of the first estimate, so each step adds about 19 bits.
Real cbrt(Real x) {
  const SplitFloat parts = split_float(abs(x));
  // A product divides by 3, once a multiple of 3 has made the exponent positive.
  const Integer exponent(x.builder(), parts.exponent);
  const Integer third = (((exponent + 1200) * 21846) >> 16) - 400;
  const Real m = add_to_exponent(parts.significand, exponent - third * 3);
  const Real logarithm = m.resize(ir::Type::B32).apply(Op::FLog2);
  const Real inverse_square = (logarithm * (-2.0 / 3)).apply(Op::FExp2).resize(x.type());
  const Real slope = inverse_square * (1.0 / 3);
  Real root = m * inverse_square;
  for (int step = 0; step < (is_double(x) ? 3 : 1); ++step) {
    root = fma(fma(root * root, -root, m), slope, root);
  }
  const Real value = with_sign_of(add_to_exponent(root, third), x);
  const Condition is_nonzero = x != 0;
  // The sum is x itself for a zero, an infinity or a NaN, but it flushes a denormal float.
  return select(is_nonzero & is_finite(x), value, x + x);
}

/// Unlike a length, it is infinite even if the other argument is a NaN, and exact if one is zero.
Real hypot(Real x, Real y) {
  const Real root = length({x, y});
  const Real a = abs(x);
  const Real b = abs(y);
  const Real value = select(min(a, b) == 0, a + b, root);
  return select(has_infinity({x, y}), kInfinity, value);
}

Real sum_of_squares(const std::vector<Real>& vector) {
  Real sum = vector[0] * vector[0];
  for (const Real x : std::span(vector).subspan(1)) sum = fma(x, x, sum);
  return sum;
}

Real length(const std::vector<Real>& vector) {
  if (vector.size() == 1) return abs(vector[0]);
  const Real sum = sum_of_squares(vector);
  const Real usual = sqrt(sum);
  const auto rare = [&] { return values_of({scaled_length(vector, sum)}); };
  return {sum.builder(), in_rare_case(needs_scaling(sum), {usual}, rare)[0]};
}

std::vector<Real> normalize(const std::vector<Real>& vector) {
  const Real sum = sum_of_squares(vector);
  const std::vector<Value> usual = values_of(times(vector, rsqrt(sum)));
  const auto rare = [&] { return values_of(scaled_normalize(vector, sum)); };
  std::vector<Real> result;
  for (const Value value : in_rare_case(needs_scaling(sum), usual, rare)) {
    result.emplace_back(sum.builder(), value);
  }
  return result;
}

}  // namespace genvk::spirv::precise
