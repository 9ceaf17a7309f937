#include "spirv_frontend/scalar_math.h"

#include <array>
#include <cmath>
#include <numbers>
#include <ranges>

namespace genvk::spirv {
namespace {

using ir::Op;
using ir::Value;
using std::numbers::pi;

struct FloatFormat {
  int32_t fraction_bits = 0;
  int32_t bias = 0;
};

FloatFormat format_of(ir::Type type) {
  if (type == ir::Type::B16) return {10, 15};
  return type == ir::Type::B64 ? FloatFormat{52, 1023} : FloatFormat{23, 127};
}

Real widen_half(Real x) { return {x.builder(), resize_float(x.builder(), x, ir::Type::B32)}; }

/// sin(x - half_turns * pi), negated where `parity` is odd. The manuals let the math unit's sine
/// err by 0.0008, which is outside Vulkan's bound. This polynomial errs by less than its own
/// rounding. Its last digits are chosen so that it reaches exactly 1, and never passes it.
Real sine_of_remainder(Real x, Real half_turns, Real parity) {
  // Pi is split in two floats, which keeps the angle true for arguments up to millions. Beyond
  // them, the clamp keeps the result between -1 and 1.
  constexpr double kPiHigh = static_cast<float>(pi);
  constexpr double kCoefficients[] = {-1.980990553e-4, 8.333068998e-3, -1.666665954e-1};
  const Real remainder =
      fma(half_turns, x.like(kPiHigh - pi), fma(half_turns, x.like(-kPiHigh), x));
  const Real angle = min(max(remainder, x.like(-2)), x.like(2));
  const Real square = angle * angle;
  Real sum = x.like(2.606336e-6);
  for (const double coefficient : kCoefficients) sum = fma(sum, square, x.like(coefficient));
  ir::Builder& b = x.builder();
  const Value sign = b(Op::Shl, b.emit(Op::FToS, ir::Type::B32, {parity}), b.u32(31));
  return fma(sum * square, angle, angle).apply(Op::Xor, sign);
}

/// atan(x) for x in [0, 1]: a minimax polynomial, whose relative error is under 8e-7.
Real arc_tangent_of_fraction(Real x) {
  constexpr double kCoefficients[] = {-0.037794744, 0.084839087,  -0.135444890,
                                      0.198978564,  -0.333284909, 1.0};
  const Real square = x * x;
  Real sum = x.like(0.008105626);
  for (const double coefficient : kCoefficients) sum = fma(sum, square, x.like(coefficient));
  return sum * x;
}

/// atan(y / x) for x and y that have no sign.
Real arc_tangent_in_first_quadrant(Real y, Real x, Real smaller_over_larger) {
  const Real angle = arc_tangent_of_fraction(smaller_over_larger);
  return select(x < y, pi / 2 - angle, angle);
}

double largest_normalized(uint32_t bits, bool is_signed) {
  return std::exp2(is_signed ? bits - 1 : bits) - 1;
}

}  // namespace

Value integer_like(ir::Builder& b, Value model, int64_t value) {
  return b.constant(type_of(b, model), value);
}

Value resize_float(ir::Builder& b, Value value, ir::Type type) {
  return b.emit(Op::FToF, type, {value});
}

Value pack(ir::Builder& b, std::span<const Value> parts, ir::Type type) {
  return b.emit({.op = Op::Pack, .type = type}, parts);
}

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

Value sign_bit_of(Real x) {
  return x.builder()(Op::And, x, x.builder().constant(x.type(), ir::sign_bit(x.type())));
}

Real with_sign_of(Real magnitude, Real x) { return magnitude.apply(Op::Or, sign_bit_of(x)); }

Real flush_if_required(const ir::Shader& shader, Real x) {
  if ((shader.flush_denormals & ir::size_in_bytes(x.type())) == 0) return x;
  const double smallest_normal = std::ldexp(1.0, 1 - format_of(x.type()).bias);
  return select(abs(x) < smallest_normal, {x.builder(), sign_bit_of(x)}, x);
}

Real sine(Real x) {
  const Real half_turns = (x * (1 / pi)).apply(Op::FRoundEven);
  return sine_of_remainder(x, half_turns, half_turns);
}

Real cosine(Real x) {
  const Real half_turns = (x * (1 / pi)).apply(Op::FFloor);
  return sine_of_remainder(x, half_turns + 0.5, half_turns + 1);
}

Real exponential(Real x) { return (x * std::numbers::log2e).apply(Op::FExp2); }

Real logarithm(Real x) { return x.apply(Op::FLog2) * std::numbers::ln2; }

Real arc_tangent(Real x) {
  const Real size = abs(x);
  const Real fraction = select(size > 1, size.apply(Op::FRcp), size);
  return with_sign_of(arc_tangent_in_first_quadrant(size, x.like(1), fraction), x);
}

Real arc_tangent2(Real y, Real x) {
  const Real height = abs(y);
  const Real width = abs(x);
  const Real larger = max(height, width);
  // The reciprocal of a float near the largest would be flushed to 0, and that of a denormal would
  // overflow.
  const Real scale = select(larger > 0x1p100, x.like(0.25), x.like(0x1p24));
  const Real quotient = (min(height, width) * scale) / (larger * scale);
  // Two infinities make an eighth of a turn, and two zeros make none.
  const Real fraction =
      select(height.apply(Op::FEq, width), select(larger > 0, x.like(1), x.like(0)), quotient);
  const Real angle = arc_tangent_in_first_quadrant(height, width, fraction);
  return with_sign_of(select(x < 0, pi - angle, angle), y);
}

Real scale_by_power_of_two(Real x, Value exponent) {
  ir::Builder& b = x.builder();
  if (x.type() == ir::Type::B16) {
    return {b, resize_float(b, scale_by_power_of_two(widen_half(x), exponent), ir::Type::B16)};
  }
  const auto clamp_signed = [&](Value value, int64_t low, int64_t high) {
    return b(Op::SMin, b(Op::SMax, value, integer_like(b, value, low)),
             integer_like(b, value, high));
  };
  if (type_of(b, exponent) == ir::Type::B64) exponent = clamp_signed(exponent, -65536, 65536);
  exponent = b.resize(ir::Type::B32, exponent, true);

  // Three normal factors span the distance from the largest float to the smallest.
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

SplitFloat split_float(Real x) {
  ir::Builder& b = x.builder();
  if (x.type() == ir::Type::B16) {
    const SplitFloat wide = split_float(widen_half(x));
    return {resize_float(b, wide.significand, ir::Type::B16), wide.exponent};
  }
  const FloatFormat format = format_of(x.type());
  const auto exponent_field = [&](Value value) {
    const Value shifted = b(Op::UShr, value, b.u32(format.fraction_bits));
    return b(Op::And, b.resize(ir::Type::B32, shifted), b.u32(2 * format.bias + 1));
  };
  // Merged into a product that made `x`, the scaling would bring back what was rounded away.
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
