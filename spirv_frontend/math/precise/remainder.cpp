// Exact remainders, by long division of the significands.
//
// Each iteration shifts the partial remainder up by as many bits as the exponents still differ, to
// a limit, and takes off the nearest multiple of the divisor. The remainder may go negative, but it
// stays smaller than the divisor and a multiple of the divisor's ulp, so the fused step is exact.
// One iteration is enough for a quotient up to 2^19.

#include "spirv_frontend/math/precise/precise.h"
#include "spirv_frontend/math/precise/toolkit.h"

namespace genvk::spirv::precise {
namespace {

using ir::Op;
using ir::Value;

/// |x| = (quotient * divisor + remainder) * 2^exponent, with the remainder in [0, divisor). Only
/// the quotient's low bits are kept.
struct Division {
  Real remainder;
  Integer quotient;
  Real divisor;
  Integer exponent;
  /// Whether |x| is under half of |y|. Then the other members mean nothing, and x is the result.
  Condition is_trivial;
};

/// Divides `dividend * 2^shift` by the divisor. Both are in [0.5, 1), and the shift is at least -1.
std::pair<Real, Integer> long_division(Real dividend, Integer shift, Real divisor) {
  ir::Builder& b = dividend.builder();
  // The estimate of a digit of this many bits is off by less than 1/4.
  const int digit_bits = is_double(dividend) ? 29 : 19;
  // A shift of -1 adds a bit below the divisor's ulp, so its digit is forced to be 0.
  const Real inverse = select(shift < 0, 0, reciprocal(divisor));
  b.begin_loop();
  const auto phi = [&](Value entry) { return b.emit(Op::Phi, type_of(b, entry), {entry, {}}); };
  const Real remainder(b, phi(dividend));
  const Integer quotient(b, phi(b.u32(0)));
  const Integer bits_left(b, phi(shift));

  const Integer step = min(bits_left, digit_bits);
  const Real shifted = remainder * add_to_exponent(dividend.like(1), step);
  const Rounded digit = nearest_integer(shifted * inverse);
  const Real next_remainder = fma(-digit.real, divisor, shifted);
  const Integer next_quotient = (quotient << (step & 31)) + digit.integer;
  const Integer next_bits_left = bits_left - step;
  b.function().set_operand(remainder, 1, next_remainder);
  b.function().set_operand(quotient, 1, next_quotient);
  b.function().set_operand(bits_left, 1, next_bits_left);
  b.end_loop_if(next_bits_left == 0);

  const Real last_remainder(b, b.emit(Op::Phi, dividend.type(), {next_remainder}));
  return {last_remainder, {b, b.emit(Op::Phi, ir::Type::B32, {next_quotient})}};
}

Division divide_magnitudes(Real x, Real y) {
  const SplitFloat dividend = split_float(abs(x));
  const SplitFloat divisor = split_float(abs(y));
  const Integer exponent(x.builder(), divisor.exponent);
  const Integer shift = exponent.with(dividend.exponent) - exponent;
  const auto [remainder, quotient] =
      long_division(dividend.significand, max(shift, -1), divisor.significand);
  const Condition is_negative = remainder < 0;
  const Condition is_small = shift < -1;
  return {select(is_negative, remainder + divisor.significand, remainder),
          select(is_negative, quotient - 1, quotient), divisor.significand, exponent,
          is_small | (abs(y) == kInfinity)};
}

Condition has_remainder(Real x, Real y) {
  const Condition has_divisor = abs(y) > 0;
  return has_divisor & is_finite(x);
}

/// Scales a remainder of the significands back, and gives it its sign and its special cases.
Real finish(Real x, Real y, const Division& division, Real remainder) {
  const Real value = times_sign_of(scale_by_power_of_two(remainder, division.exponent), x);
  const Real defined = select(division.is_trivial, x, value);
  return select(has_remainder(x, y), defined, kNan);
}

}  // namespace

Real fmod(Real x, Real y) {
  const Division division = divide_magnitudes(x, y);
  return finish(x, y, division, division.remainder);
}

/// The quotient is rounded to the nearest integer, and a tie to the even one.
Remainder remquo(Real x, Real y) {
  const Division division = divide_magnitudes(x, y);
  const Real twice = division.remainder * 2;
  const Condition is_odd = (division.quotient & 1) != 0;
  const Condition is_odd_tie = is_odd & (twice == division.divisor);
  const Condition rounds_up = is_odd_tie | (twice > division.divisor);
  const Real nearest = select(rounds_up, division.remainder - division.divisor, division.remainder);

  const Integer magnitude = select(rounds_up, division.quotient + 1, division.quotient) & 0x7f;
  const Integer negated = -magnitude;
  const Integer sign = high_word(x);
  const Integer quotient = select((sign ^ high_word(y)) < 0, negated, magnitude);
  const Condition is_divided = !division.is_trivial;
  return {finish(x, y, division, nearest), select(is_divided & has_remainder(x, y), quotient, 0)};
}

}  // namespace genvk::spirv::precise
