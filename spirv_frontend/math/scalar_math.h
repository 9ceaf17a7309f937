// Formulas on single IR values that take several instructions, for any instruction set to use.
#pragma once

#include <span>

#include "gen_ir/core/builder.h"
#include "gen_ir/core/shader.h"

namespace genvk::spirv {

inline ir::Type type_of(const ir::Builder& b, ir::Value value) { return b.function()[value].type; }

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

/// A float value together with its builder, so that formulas can be written with operators. Each
/// operator emits an instruction.
class Real {
 public:
  Real(ir::Builder& builder, ir::Value value) : builder_(&builder), value_(value) {}

  operator ir::Value() const { return value_; }
  ir::Builder& builder() const { return *builder_; }
  ir::Type type() const { return type_of(*builder_, value_); }
  /// A constant with this value's width.
  Real like(double constant) const { return {*builder_, builder_->real(type(), constant)}; }
  /// Emits `op` with this value as its first operand.
  Real apply(ir::Op op, ir::Value second = {}, ir::Value third = {}) const {
    return {*builder_, (*builder_)(op, value_, second, third)};
  }
  /// Converts to a float of another width.
  Real resize(ir::Type to) const { return {*builder_, builder_->emit(ir::Op::FToF, to, {value_})}; }

  Real operator-() const { return apply(ir::Op::FNeg); }
  Real operator+(Real other) const { return apply(ir::Op::FAdd, other); }
  Real operator-(Real other) const { return apply(ir::Op::FSub, other); }
  Real operator*(Real other) const { return apply(ir::Op::FMul, other); }
  Real operator/(Real other) const { return apply(ir::Op::FDiv, other); }
  Real operator+(double constant) const { return *this + like(constant); }
  Real operator-(double constant) const { return *this + like(-constant); }
  Real operator*(double constant) const { return *this * like(constant); }
  friend Real operator-(double constant, Real x) { return x.like(constant) - x; }
  ir::Value operator<(Real other) const { return apply(ir::Op::FLt, other); }
  ir::Value operator<(double constant) const { return *this < like(constant); }
  ir::Value operator>(double constant) const { return like(constant) < *this; }

 private:
  ir::Builder* builder_;
  ir::Value value_;
};

inline Real abs(Real x) { return x.apply(ir::Op::FAbs); }
inline Real sqrt(Real x) { return x.apply(ir::Op::FSqrt); }
inline Real min(Real x, Real y) { return x.apply(ir::Op::FMin, y); }
inline Real max(Real x, Real y) { return x.apply(ir::Op::FMax, y); }
inline Real clamp(Real x, Real low, Real high) { return min(max(x, low), high); }
inline Real fma(Real x, Real y, Real z) { return x.apply(ir::Op::FFma, y, z); }
inline Real select(ir::Value condition, Real if_true, Real if_false) {
  return {if_true.builder(), if_true.builder()(ir::Op::Select, condition, if_true, if_false)};
}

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
