// What the precise functions are built from. Everything here takes floats and doubles.
#pragma once

#include "spirv_frontend/math/rare_case.h"
#include "spirv_frontend/math/scalar_math.h"

namespace genvk::spirv::precise {

/// Coefficients, with that of the highest power first.
struct Polynomial {
  std::initializer_list<double> for_floats;
  std::initializer_list<double> for_doubles;
};

/// A real number as the sum of three doubles, the largest first.
struct Constant {
  double high;
  double middle;
  double low;

  /// Term `index`, from 0 to 2, of the number as a sum of floats with the width of `model`.
  Real term(Real model, int index) const;
};

inline bool is_double(Real x) { return x.type() == ir::Type::B64; }
/// The number of bits in the significand: 24 or 53.
inline int digits(Real x) { return format_of(x.type()).fraction_bits + 1; }

Real evaluate(const Polynomial& p, Real x);
/// x + x^3 P(x^2). It may lose the sign of a zero.
Real odd_series(const Polynomial& p, Real x);
/// `value`, or x itself where that is a NaN, or so small that f(x) = x + O(x^2) rounds to it.
Real unless_tiny(Real x, Real value);

Real negate_if(Condition condition, Real x);
/// -x where the sign bit of `other` is set, and otherwise x.
Real times_sign_of(Real x, Real other);

/// The dword that holds the sign and the exponent, and the exponent's position in it.
Integer high_word(Real x);
inline uint32_t exponent_shift(Real x) { return format_of(x.type()).fraction_bits % 32; }
/// x * 2^n by integer addition, where both x and the result are normal numbers.
Real add_to_exponent(Real x, Integer n);
/// Converts to a float with the width of `model`.
Real to_real(Real model, Integer n);

struct Rounded {
  Real real;
  Integer integer;
};
/// The nearest integer, with ties to even, for |x| < 2^31. A NaN stays one in `real`.
Rounded nearest_integer(Real x);

/// 1 / d within 1 ulp, and n / d within little more than half an ulp. The divisor must lie within
/// the range of normal floats, even if it is a double.
Real reciprocal(Real d);
Real quotient(Real n, Real d);

/// A number with about twice the digits of its type, as the unevaluated sum `high + low` (Dekker's
/// double-length arithmetic). `low` is within a few ulps of `high`. It means nothing if `high` is
/// not finite.
struct DoubleWord {
  Real high;
  Real low;
};

DoubleWord double_word(Real model, const Constant& constant);
DoubleWord double_word(Real x);
DoubleWord exact_product(Real x, Real y);
/// These sums need an x that is 0, or has an exponent at least as large as y's. The first is exact.
DoubleWord ordered_sum(Real x, Real y);
DoubleWord ordered_sum(DoubleWord x, Real y);
DoubleWord ordered_sum(DoubleWord x, DoubleWord y);
DoubleWord operator*(DoubleWord x, Real y);
DoubleWord operator*(DoubleWord x, DoubleWord y);
/// x / d, given 1 / d within a few ulps.
DoubleWord divide(DoubleWord x, Real d, Real inverse);

/// factor * e^t, with no overflow or underflow before the result's own.
Real exp_times(DoubleWord t, Real factor);
/// log(x) with at least 8 bits more than its type has.
DoubleWord extended_log(Real x);

struct Angle {
  /// At most 0.8 in magnitude.
  Real remainder;
  /// Only its two lowest bits count.
  Integer quadrant;
};

/// Where `reduce_huge_angle` begins, as an exponent of 2.
inline int huge_angle_exponent(Real x) { return is_double(x) ? 30 : 17; }
/// Splits a huge, positive x into quadrant * pi/2 + remainder. Infinity gives a NaN.
Angle reduce_huge_angle(Real x);

}  // namespace genvk::spirv::precise
