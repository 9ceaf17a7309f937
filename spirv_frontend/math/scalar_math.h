// Formulas on single IR values that take several instructions, for any instruction set to use.
#pragma once

#include <limits>
#include <span>

#include "gen_ir/core/shader.h"
#include "spirv_frontend/math/operators.h"

namespace genvk::spirv {

/// An integer constant with the width of `model`.
inline ir::Value integer_like(ir::Builder& b, ir::Value model, int64_t value) {
  return b.constant(type_of(b, model), value);
}

/// Concatenates values of equal width into one of `type`, the first in the lowest bits.
inline ir::Value pack(ir::Builder& b, std::span<const ir::Value> parts, ir::Type type) {
  return b.emit({.op = ir::Op::Pack, .type = type}, parts);
}

/// `values[index]` for a run-time B32 index, by selects. An index out of range gives `values[0]`.
ir::Value pick(ir::Builder& b, std::span<const ir::Value> values, ir::Value index);
/// Folds the values with `op`, from the left.
ir::Value combine(ir::Builder& b, ir::Op op, std::span<const ir::Value> values);
/// The dot product of floats, summed from the left. `y` may be longer than `x`.
ir::Value dot(ir::Builder& b, std::span<const ir::Value> x, std::span<const ir::Value> y);

/// The width of an IEEE 754 format's fraction field, and the bias of its exponent.
struct FloatFormat {
  int32_t fraction_bits = 0;
  int32_t bias = 0;
};

constexpr FloatFormat format_of(ir::Type type) {
  if (type == ir::Type::B16) return {10, 15};
  return type == ir::Type::B64 ? FloatFormat{52, 1023} : FloatFormat{23, 127};
}

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// The smallest positive float of that width that is not a denormal.
double smallest_normal(ir::Type type);
inline Condition is_finite(Real x) { return abs(x) < kInfinity; }

/// Evaluates by Horner's rule. The coefficient of the highest power comes first.
Real polynomial(Real x, std::initializer_list<double> coefficients);

/// `x` with all bits but the sign cleared, which is +0 or -0.
ir::Value sign_bit_of(Real x);
/// Like copysign(), for a `magnitude` whose sign bit is clear.
Real with_sign_of(Real magnitude, Real x);
/// Replaces a denormal by a zero of its sign, if the shader asks for DenormFlushToZero at that
/// width. Arithmetic flushes by itself; conversions and selects do not.
Real flush_if_required(const ir::Shader& shader, Real x);

// The next six take and return 32-bit floats.
Real sine(Real x);
Real cosine(Real x);
Real exponential(Real x);
Real logarithm(Real x);
Real arc_tangent(Real x);
Real arc_tangent2(Real y, Real x);

/// t^2 (3 - 2t), with t = clamp((x - low) / (high - low), 0, 1).
Real smooth_step(Real low, Real high, Real x);

/// x * 2^exponent, like ldexp(). The exponent is a signed integer of any width.
Real scale_by_power_of_two(Real x, ir::Value exponent);

struct SplitFloat {
  Real significand;
  /// A signed 32-bit integer.
  ir::Value exponent;
};
/// Like frexp(): x = significand * 2^exponent, with the significand's magnitude in [0.5, 1) or 0.
SplitFloat split_float(Real x);

/// Encodes a float as a UNORM or SNORM integer of `type`: clamps, scales, and rounds to nearest.
ir::Value to_normalized(Real x, ir::Type type, bool is_signed);
/// Decodes a UNORM or SNORM integer of `bits` bits, which is already extended to 32.
Real from_normalized(ir::Builder& b, ir::Value extended, uint32_t bits, bool is_signed);

}  // namespace genvk::spirv
