// Sine, cosine and tangent, of radians and of half turns.
//
// The angle's magnitude is split as n pi/2 + r with |r| <= 0.8. Polynomials give sin(r) and cos(r),
// and n modulo 4 says how to swap and negate them. For example, 10 = 6 pi/2 + 0.575, so sin(10) =
// -sin(0.575). Near a multiple of pi/2 almost all of the angle cancels, so pi/2 is taken off in
// three fused steps (Cody and Waite). Huge angles need more, in a branch: see huge_angles.cpp.

#include <cmath>

#include "spirv_frontend/math/precise/coefficients.h"
#include "spirv_frontend/math/precise/precise.h"

namespace genvk::spirv::precise {
namespace {

Angle reduce_radians(Real x, AngleRange range) {
  const auto [count, quadrant] = nearest_integer(x * (1 / kHalfPi.high));
  Real remainder = x;
  for (int i = 0; i < 3; ++i) remainder = fma(count, -kHalfPi.term(x, i), remainder);
  if (range == AngleRange::Moderate) return {remainder, quadrant};

  const Condition is_huge = x >= std::ldexp(1.0, huge_angle_exponent(x));
  const std::vector<ir::Value> parts = in_rare_case(is_huge, {remainder, quadrant}, [&] {
    const Angle angle = reduce_huge_angle(x);
    return std::vector<ir::Value>{angle.remainder, angle.quadrant};
  });
  return {{x.builder(), parts[0]}, {x.builder(), parts[1]}};
}

/// Whole turns, and then quarter turns, come off exactly.
Angle reduce_half_turns(Real x) {
  const Real within_turn = fma(trunc(x * 0.5), -2, x);
  const auto [count, quadrant] = nearest_integer(within_turn * 2);
  const Real quarters = fma(within_turn, 2, -count);
  return {fma(quarters, kHalfPi.term(x, 0), quarters * kHalfPi.term(x, 1)), quadrant};
}

SineAndCosine on_unit_circle(Angle angle) {
  const Real sine = odd_series(kSin, angle.remainder);
  const Real square = angle.remainder * angle.remainder;
  const Real cosine = fma(evaluate(kCos, square), square, 1);
  const Condition is_odd = (angle.quadrant & 1) != 0;
  const Real height = select(is_odd, cosine, sine);
  const Real width = select(is_odd, sine, cosine);
  return {negate_if((angle.quadrant & 2) != 0, height),
          negate_if(((angle.quadrant + 1) & 2) != 0, width)};
}

/// The sine and cosine of pi |x|. Adding 0 makes their zeros positive, as OpenCL requires.
SineAndCosine of_half_turns(Real x) {
  const SineAndCosine point = on_unit_circle(reduce_half_turns(abs(x)));
  return {point.sine + 0, point.cosine + 0};
}

}  // namespace

SineAndCosine sincos(Real x, AngleRange range) {
  const SineAndCosine point = on_unit_circle(reduce_radians(abs(x), range));
  return {times_sign_of(point.sine, x), point.cosine};
}

Real tan(Real x, AngleRange range) {
  const SineAndCosine point = on_unit_circle(reduce_radians(abs(x), range));
  return unless_tiny(x, times_sign_of(quotient(point.sine, point.cosine), x));
}

Real sinpi(Real x) { return times_sign_of(of_half_turns(x).sine, x); }

Real cospi(Real x) { return of_half_turns(x).cosine; }

Real tanpi(Real x) {
  const auto [sine, cosine] = of_half_turns(x);
  const Real ratio = quotient(sine, cosine);
  // Where the cosine is 1 or -1, a product is exact and has the sign that a zero needs.
  const Real product = sine * cosine;
  const Real finite = select(abs(cosine) == 1, product, ratio);
  const Real pole = sine * kInfinity;
  return times_sign_of(select(cosine == 0, pole, finite), x);
}

}  // namespace genvk::spirv::precise
