#pragma once

#include <span>

#include "gen_ir/builder.h"
#include "gen_ir/shader.h"

/// Operations on single IR values that take more than one instruction.
namespace genvk::spirv {

inline ir::Type type_of(const ir::Builder& b, ir::Value value) { return b.function()[value].type; }

/// An integer constant of the size of `model`.
ir::Value integer_like(ir::Builder& b, ir::Value model, int64_t value);
/// Rounds to nearest even.
ir::Value resize_float(ir::Builder& b, ir::Value value, ir::Type type);
/// Joins equal parts into one value of `type`, the lowest first.
ir::Value pack(ir::Builder& b, std::span<const ir::Value> parts, ir::Type type);
/// `values[index]`, or one of the others when the B32 index is out of range.
ir::Value pick(ir::Builder& b, std::span<const ir::Value> values, ir::Value index);
/// Combines the values with `op`, from the first to the last.
ir::Value combine(ir::Builder& b, ir::Op op, std::span<const ir::Value> values);
ir::Value dot(ir::Builder& b, std::span<const ir::Value> x, std::span<const ir::Value> y);

/// A float value with its builder, so that formulas read as formulas.
class Real {
 public:
  Real(ir::Builder& builder, ir::Value value) : builder_(&builder), value_(value) {}

  operator ir::Value() const { return value_; }
  ir::Builder& builder() const { return *builder_; }
  ir::Type type() const { return type_of(*builder_, value_); }
  /// A constant of the same size.
  Real like(double constant) const { return {*builder_, builder_->real(type(), constant)}; }
  Real apply(ir::Op op, ir::Value second = {}, ir::Value third = {}) const {
    return {*builder_, (*builder_)(op, value_, second, third)};
  }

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

ir::Value sign_bit_of(Real x);
/// `magnitude`, which has no sign, with the sign of `x`.
Real with_sign_of(Real magnitude, Real x);
/// `x`, but a zero for a denormal if the shader must flush those of its size. Arithmetic does that
/// by itself; conversions and selects do not.
Real flush_if_required(const ir::Shader& shader, Real x);

// These take and give 32-bit floats.
Real sine(Real x);
Real cosine(Real x);
Real exponential(Real x);
Real logarithm(Real x);
Real arc_tangent(Real x);
Real arc_tangent2(Real y, Real x);

/// x * 2^exponent, for a signed exponent of any width.
Real scale_by_power_of_two(Real x, ir::Value exponent);

struct SplitFloat {
  ir::Value significand;
  /// A signed B32.
  ir::Value exponent;
};
/// As C's frexp().
SplitFloat split_float(Real x);

/// A value of `type` that holds the number in [0, 1], or in [-1, 1] when signed.
ir::Value to_normalized(Real x, ir::Type type, bool is_signed);
/// The float that a B32 holding a normalized number of `bits` bits, already extended, stands for.
Real from_normalized(ir::Builder& b, ir::Value extended, uint32_t bits, bool is_signed);

}  // namespace genvk::spirv
