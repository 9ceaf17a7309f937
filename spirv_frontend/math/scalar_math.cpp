// Elementary functions, built from the IR's arithmetic.
//
// The hardware's math unit has a reciprocal, square roots, exp2 and log2, which are used as they
// are. Its sine and cosine are too coarse for Vulkan, and it has no arc tangent. Those three follow
// the usual recipe: reduce the argument to a small interval by an identity, evaluate a polynomial
// there, and undo the reduction. For example, sin(10) takes n = round(10 / pi) = 3 and r = 10 - 3
// pi = 0.575, and gives (-1)^3 sin(r) = -0.544.
//
// No formula branches: both sides of a choice are computed, and a select picks one.

#include "spirv_frontend/math/scalar_math.h"

#include <array>
#include <cmath>
#include <numbers>
#include <ranges>

namespace genvk::spirv {
namespace {

using ir::Op;
using ir::Value;
using std::numbers::pi;

/// sin(x - half_turns * pi), negated if the whole number `parity` is odd. The remainder r should
/// lie in [-pi/2, pi/2], where sin(r) is approximated by r + r^3 p(r^2), of degree 9.
///
/// The manuals let the math unit's sine err by 0.0008, which is outside Vulkan's bound. This
/// polynomial errs by less than its own rounding. Its last digits are chosen so that it reaches
/// exactly 1, and never exceeds it.
Real sine_of_remainder(Real x, Real half_turns, Real parity) {
  // Cody-Waite reduction: pi is split into two floats, which keeps the remainder accurate for
  // arguments up to millions. Beyond those, the clamp keeps the result between -1 and 1.
  constexpr double kPiHigh = static_cast<float>(pi);
  const Real remainder =
      fma(half_turns, x.like(kPiHigh - pi), fma(half_turns, x.like(-kPiHigh), x));
  const Real angle = min(max(remainder, x.like(-2)), x.like(2));
  const Real square = angle * angle;
  const Real sum =
      polynomial(square, {2.606336e-6, -1.980990553e-4, 8.333068998e-3, -1.666665954e-1});
  ir::Builder& b = x.builder();
  const Value sign = b(Op::Shl, b.emit(Op::FToS, ir::Type::B32, {parity}), b.u32(31));
  return fma(sum * square, angle, angle).apply(Op::Xor, sign);
}

/// atan(x) for x in [0, 1]: an odd minimax polynomial of degree 13, with a relative error under
/// 8e-7.
Real arc_tangent_of_fraction(Real x) {
  return polynomial(x * x, {0.008105626, -0.037794744, 0.084839087, -0.135444890, 0.198978564,
                            -0.333284909, 1.0}) *
         x;
}

/// atan(y / x) for x, y >= 0, given min(x, y) / max(x, y). Where y is the larger, it uses atan(t) =
/// pi/2 - atan(1 / t).
Real arc_tangent_in_first_quadrant(Real y, Real x, Real smaller_over_larger) {
  const Real angle = arc_tangent_of_fraction(smaller_over_larger);
  return select(x < y, pi / 2 - angle, angle);
}

/// The UNORM or SNORM integer that stands for 1.0.
double largest_normalized(uint32_t bits, bool is_signed) {
  return std::exp2(is_signed ? bits - 1 : bits) - 1;
}

}  // namespace

Value pick(ir::Builder& b, std::span<const Value> values, Value index) {
  Value picked = values[0];
  for (uint32_t i = 1; i < values.size(); ++i) {
    picked = b(Op::Select, b(Op::IEq, index, b.u32(i)), values[i], picked);
  }
  return picked;
}

Value combine(ir::Builder& b, Op op, std::span<const Value> values) {
  Value combined = values[0];
  for (const Value value : values.subspan(1)) combined = b(op, combined, value);
  return combined;
}

Value dot(ir::Builder& b, std::span<const Value> x, std::span<const Value> y) {
  Value sum = b(Op::FMul, x[0], y[0]);
  for (size_t i = 1; i < x.size(); ++i) sum = b(Op::FAdd, sum, b(Op::FMul, x[i], y[i]));
  return sum;
}

double smallest_normal(ir::Type type) { return std::ldexp(1.0, 1 - format_of(type).bias); }

Real polynomial(Real x, std::initializer_list<double> coefficients) {
  Real sum = x.like(*coefficients.begin());
  for (const double next : std::span(coefficients).subspan(1)) sum = fma(sum, x, next);
  return sum;
}

Value sign_bit_of(Real x) {
  return x.builder()(Op::And, x, x.builder().constant(x.type(), ir::sign_bit(x.type())));
}

Real with_sign_of(Real magnitude, Real x) { return magnitude.apply(Op::Or, sign_bit_of(x)); }

Real flush_if_required(const ir::Shader& shader, Real x) {
  if ((shader.flush_denormals & ir::size_in_bytes(x.type())) == 0) return x;
  return select(abs(x) < smallest_normal(x.type()), Real(x.builder(), sign_bit_of(x)), x);
}

/// sin(x) = (-1)^n sin(x - n pi), with n = round(x / pi).
Real sine(Real x) {
  const Real half_turns = (x * (1 / pi)).apply(Op::FRoundEven);
  return sine_of_remainder(x, half_turns, half_turns);
}

/// cos(x) = (-1)^(n + 1) sin(x - (n + 1/2) pi), with n = floor(x / pi). Adding pi/2 to x instead
/// would round away low bits of a large x.
Real cosine(Real x) {
  const Real half_turns = (x * (1 / pi)).apply(Op::FFloor);
  return sine_of_remainder(x, half_turns + 0.5, half_turns + 1);
}

Real exponential(Real x) { return (x * std::numbers::log2e).apply(Op::FExp2); }

Real logarithm(Real x) { return x.apply(Op::FLog2) * std::numbers::ln2; }

Real arc_tangent(Real x) {
  const Real magnitude = abs(x);
  const Real fraction = select(magnitude > 1, magnitude.apply(Op::FRcp), magnitude);
  return with_sign_of(arc_tangent_in_first_quadrant(magnitude, x.like(1), fraction), x);
}

/// Finds the angle of (|x|, |y|), and mirrors it into the quadrant of (x, y).
Real arc_tangent2(Real y, Real x) {
  const Real height = abs(y);
  const Real width = abs(x);
  const Real larger = max(height, width);
  // Division multiplies by a reciprocal. That of a float near the largest would be flushed to 0,
  // and that of a denormal would overflow, so both operands are scaled first.
  const Real scale = select(larger > 0x1p100, x.like(0.25), x.like(0x1p24));
  const Real quotient = (min(height, width) * scale) / (larger * scale);
  // Two infinities give pi/4 and two zeros give 0, where the quotient would be a NaN.
  const Real fraction =
      select(height.apply(Op::FEq, width), select(larger > 0, x.like(1), x.like(0)), quotient);
  const Real angle = arc_tangent_in_first_quadrant(height, width, fraction);
  return with_sign_of(select(x < 0, pi - angle, angle), y);
}

Real smooth_step(Real low, Real high, Real x) {
  const Real distance = x - low;
  const Real t = (distance / (high - low)).apply(Op::FSaturate);
  const Real square = t * t;
  return square * fma(t, t.like(-2), t.like(3));
}

/// Multiplies by powers of two whose exponent fields are built with integer operations. Halves are
/// scaled in 32 bits.
Real scale_by_power_of_two(Real x, Value exponent) {
  ir::Builder& b = x.builder();
  if (x.type() == ir::Type::B16) {
    return scale_by_power_of_two(x.resize(ir::Type::B32), exponent).resize(ir::Type::B16);
  }
  const auto clamp_signed = [&](Value value, int64_t low, int64_t high) {
    return b(Op::SMin, b(Op::SMax, value, integer_like(b, value, low)),
             integer_like(b, value, high));
  };
  if (type_of(b, exponent) == ir::Type::B64) exponent = clamp_signed(exponent, -65536, 65536);
  exponent = b.resize(ir::Type::B32, exponent, true);

  // One power of two cannot span the distance from the largest float to the smallest. Three can.
  const FloatFormat format = format_of(x.type());
  b.set_flags(ir::kExact);
  std::array<Value, 3> steps;
  for (Value& step : steps) {
    step = clamp_signed(exponent, 1 - format.bias, format.bias);
    exponent = b(Op::ISub, exponent, step);
  }
  // The longest step goes last, so that a denormal result is rounded only once.
  for (const Value step : std::views::reverse(steps)) {
    const Value biased = b.resize(x.type(), b(Op::IAdd, step, b.u32(format.bias)));
    x = x.apply(Op::FMul, b(Op::Shl, biased, b.u32(format.fraction_bits)));
  }
  return x;
}

/// Reads the exponent field, and replaces it by that of 0.5. A denormal is first made normal by
/// multiplying it by 2^60. Halves are split in 32 bits.
SplitFloat split_float(Real x) {
  ir::Builder& b = x.builder();
  if (x.type() == ir::Type::B16) {
    const SplitFloat wide = split_float(x.resize(ir::Type::B32));
    return {wide.significand.resize(ir::Type::B16), wide.exponent};
  }
  const FloatFormat format = format_of(x.type());
  const auto exponent_field = [&](Value value) {
    const Value shifted = b(Op::UShr, value, b.u32(format.fraction_bits));
    return b(Op::And, b.resize(ir::Type::B32, shifted), b.u32(2 * format.bias + 1));
  };
  // The scaling must not be merged into a product that made `x`: that would bring back the bits
  // which the product rounded away.
  b.set_flags(ir::kExact);
  const Value is_denormal = b(Op::IEq, exponent_field(x), b.u32(0));
  const Real normal = select(is_denormal, x * 0x1p60, x);
  const Value field = exponent_field(normal);
  const Value is_zero = b(Op::IEq, field, b.u32(0));
  const Value bias =
      b(Op::Select, is_denormal, b.u32(format.bias - 1 + 60), b.u32(format.bias - 1));

  const Value fraction =
      b(Op::And, normal, b.constant(x.type(), (1ULL << format.fraction_bits) - 1));
  const Real magnitude = select(is_zero, x.like(0), x.like(0.5).apply(Op::Or, fraction));
  return {with_sign_of(magnitude, x), b(Op::Select, is_zero, b.u32(0), b(Op::ISub, field, bias))};
}

Value to_normalized(Real x, ir::Type type, bool is_signed) {
  ir::Builder& b = x.builder();
  const Real clamped = is_signed ? clamp(x, x.like(-1), x.like(1)) : x.apply(Op::FSaturate);
  const Real scaled = clamped * largest_normalized(ir::size_in_bits(type), is_signed);
  return b.resize(type, b.emit(Op::FToS, ir::Type::B32, {scaled.apply(Op::FRoundEven)}));
}

Real from_normalized(ir::Builder& b, Value extended, uint32_t bits, bool is_signed) {
  const Real number(b, b.emit(Op::SToF, ir::Type::B32, {extended}));
  const Real scaled = number * (1 / largest_normalized(bits, is_signed));
  return is_signed ? max(scaled, scaled.like(-1)) : scaled;
}

}  // namespace genvk::spirv
