// IR values together with their builder, so that formulas can be written with C++ operators. Each
// operator emits an instruction. A C++ number on the right becomes a constant of the left's width.
#pragma once

#include "gen_ir/core/builder.h"

namespace genvk::spirv {

inline ir::Type type_of(const ir::Builder& b, ir::Value value) { return b.function()[value].type; }

/// What the three kinds of value have in common.
class Operand {
 public:
  Operand(ir::Builder& builder, ir::Value value) : builder_(&builder), value_(value) {}

  operator ir::Value() const { return value_; }
  ir::Builder& builder() const { return *builder_; }
  ir::Type type() const { return type_of(*builder_, value_); }

 protected:
  /// Emits `op` with this value as its first operand.
  ir::Value emit(ir::Op op, ir::Value second = {}, ir::Value third = {}) const {
    return (*builder_)(op, value_, second, third);
  }

 private:
  ir::Builder* builder_;
  ir::Value value_;
};

/// A Bool. Unlike C++'s && and ||, & and | always compute both sides.
class Condition : public Operand {
 public:
  using Operand::Operand;

  Condition operator!() const { return {builder(), emit(ir::Op::Not)}; }
  Condition operator&(Condition other) const { return {builder(), emit(ir::Op::And, other)}; }
  Condition operator|(Condition other) const { return {builder(), emit(ir::Op::Or, other)}; }
  Condition operator^(Condition other) const { return {builder(), emit(ir::Op::Xor, other)}; }
};

/// An integer of any width. The left operand's signedness decides an operation's, and its result's.
class Integer : public Operand {
 public:
  Integer(ir::Builder& builder, ir::Value value, bool is_signed = true)
      : Operand(builder, value), is_signed_(is_signed) {}

  bool is_signed() const { return is_signed_; }
  uint32_t width() const { return ir::size_in_bits(type()); }
  Integer as_signed() const { return {builder(), *this, true}; }
  Integer as_unsigned() const { return {builder(), *this, false}; }
  /// A constant with this value's width and signedness. An Integer is returned as it is.
  Integer like(int64_t constant) const { return with(builder().constant(type(), constant)); }
  Integer like(Integer other) const { return other; }
  Integer largest() const { return like(ir::all_ones(type()) >> (is_signed_ ? 1 : 0)); }
  Integer smallest() const { return like(is_signed_ ? ir::sign_bit(type()) : 0); }
  /// Another value with this one's signedness.
  Integer with(ir::Value value) const { return {builder(), value, is_signed_}; }
  Integer apply(ir::Op op, ir::Value second = {}) const { return with(emit(op, second)); }
  /// Extends or truncates.
  Integer resize(ir::Type to) const { return with(builder().resize(to, *this, is_signed_)); }

  Integer operator-() const { return apply(ir::Op::INeg); }
  Integer operator~() const { return apply(ir::Op::Not); }
  Integer operator+(auto other) const { return apply(ir::Op::IAdd, like(other)); }
  Integer operator-(auto other) const { return apply(ir::Op::ISub, like(other)); }
  Integer operator*(auto other) const { return apply(ir::Op::IMul, like(other)); }
  Integer operator&(auto other) const { return apply(ir::Op::And, like(other)); }
  Integer operator|(auto other) const { return apply(ir::Op::Or, like(other)); }
  Integer operator^(auto other) const { return apply(ir::Op::Xor, like(other)); }
  /// A shift's count has 32 bits.
  Integer operator<<(Integer count) const { return apply(ir::Op::Shl, count); }
  Integer operator>>(Integer count) const {
    return apply(is_signed_ ? ir::Op::SShr : ir::Op::UShr, count);
  }
  Integer operator<<(uint32_t count) const { return *this << with(builder().u32(count)); }
  Integer operator>>(uint32_t count) const { return *this >> with(builder().u32(count)); }

  Condition operator==(auto other) const { return {builder(), emit(ir::Op::IEq, like(other))}; }
  Condition operator!=(auto other) const { return {builder(), emit(ir::Op::INe, like(other))}; }
  Condition operator<(auto other) const {
    return {builder(), emit(is_signed_ ? ir::Op::SLt : ir::Op::ULt, like(other))};
  }

 private:
  bool is_signed_;
};

/// A float of any width. With a NaN, != is true and the other comparisons are false.
class Real : public Operand {
 public:
  using Operand::Operand;

  /// A constant with this value's width. A Real is returned as it is.
  Real like(double constant) const { return {builder(), builder().real(type(), constant)}; }
  Real like(Real other) const { return other; }
  /// Emits `op` with this value as its first operand.
  Real apply(ir::Op op, ir::Value second = {}, ir::Value third = {}) const {
    return {builder(), emit(op, second, third)};
  }
  /// Converts to a float of another width.
  Real resize(ir::Type to) const { return {builder(), builder().emit(ir::Op::FToF, to, {*this})}; }
  /// The same bits, as a signed integer.
  Integer bits() const { return {builder(), *this}; }

  Real operator-() const { return apply(ir::Op::FNeg); }
  Real operator+(auto other) const { return apply(ir::Op::FAdd, like(other)); }
  Real operator*(auto other) const { return apply(ir::Op::FMul, like(other)); }
  Real operator/(Real other) const { return apply(ir::Op::FDiv, other); }
  Real operator-(Real other) const { return apply(ir::Op::FSub, other); }
  Real operator-(double constant) const { return *this + -constant; }
  friend Real operator-(double constant, Real x) { return x.like(constant) - x; }

  Condition operator==(auto other) const { return {builder(), emit(ir::Op::FEq, like(other))}; }
  Condition operator!=(auto other) const { return {builder(), emit(ir::Op::FNe, like(other))}; }
  Condition operator<(auto other) const { return {builder(), emit(ir::Op::FLt, like(other))}; }
  Condition operator>=(auto other) const { return {builder(), emit(ir::Op::FGe, like(other))}; }
  Condition operator>(auto other) const { return like(other) < *this; }
  Condition operator<=(auto other) const { return like(other) >= *this; }
};

inline Real from_bits(Integer bits) { return {bits.builder(), bits}; }
inline Real abs(Real x) { return x.apply(ir::Op::FAbs); }
inline Real sqrt(Real x) { return x.apply(ir::Op::FSqrt); }
inline Real trunc(Real x) { return x.apply(ir::Op::FTrunc); }
/// If one operand is a NaN, the minimum and the maximum are the other.
inline Real min(Real x, auto y) { return x.apply(ir::Op::FMin, x.like(y)); }
inline Real max(Real x, auto y) { return x.apply(ir::Op::FMax, x.like(y)); }
inline Real clamp(Real x, auto low, auto high) { return min(max(x, low), high); }
inline Real fma(Real x, auto y, auto z) { return x.apply(ir::Op::FFma, x.like(y), x.like(z)); }
inline Condition is_nan(Real x) { return x != x; }

inline Real select(ir::Value condition, Real if_true, Real if_false) {
  return {if_true.builder(), if_true.builder()(ir::Op::Select, condition, if_true, if_false)};
}
inline Real select(ir::Value condition, Real if_true, double if_false) {
  return select(condition, if_true, if_true.like(if_false));
}
inline Real select(ir::Value condition, double if_true, Real if_false) {
  return select(condition, if_false.like(if_true), if_false);
}

inline Integer min(Integer x, auto y) {
  return x.apply(x.is_signed() ? ir::Op::SMin : ir::Op::UMin, x.like(y));
}
inline Integer max(Integer x, auto y) {
  return x.apply(x.is_signed() ? ir::Op::SMax : ir::Op::UMax, x.like(y));
}
inline Integer clamp(Integer x, auto low, auto high) { return min(max(x, low), high); }
inline Integer select(ir::Value condition, Integer if_true, auto if_false) {
  return if_true.with(
      if_true.builder()(ir::Op::Select, condition, if_true, if_true.like(if_false)));
}

}  // namespace genvk::spirv
