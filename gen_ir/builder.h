#pragma once

#include <initializer_list>
#include <span>

#include "gen_ir/function.h"

namespace genvk::ir {

/// An existing value or a constant that equals the instruction, if integer constants or an identity
/// such as x + 0 give one. A commutative operation must have any constant on the right.
Value fold(Function& function, const Instruction& instruction, std::span<const Value> operands);

/// Makes instructions at one position. It folds constants and simple identities as it goes, so
/// the value it returns may be one that was there already. Float arithmetic is left to the
/// optimizer, which knows the shader's float controls.
class Builder {
 public:
  /// Builds before `position`, or at the end when that names nothing.
  explicit Builder(Function& function, Value position = {})
      : function_(function), position_(position) {}

  Function& function() const { return function_; }
  void set_position(Value position) { position_ = position; }
  /// Builds before `replaced`, with its source line and its exactness.
  void stand_in_for(Value replaced) {
    position_ = replaced;
    line_ = function_[replaced].line;
    flags_ = function_[replaced].flags & kExact;
  }
  /// The source line and the flags of what is built from here on.
  void set_line(uint32_t line) { line_ = line; }
  void set_flags(uint8_t flags) { flags_ = flags; }

  Value constant(Type type, uint64_t bits) { return function_.constant(type, bits); }
  Value u32(uint32_t value) { return constant(Type::B32, value); }
  Value boolean(bool value) { return constant(Type::Bool, value ? 1 : 0); }
  /// `value`, rounded to a float of the type's size.
  Value real(Type type, double value);

  /// Arithmetic, logic, a comparison or a Select: the type follows from the operands.
  Value operator()(Op op, Value a, Value b = {}, Value c = {});
  Value emit(Op op, Type type, std::initializer_list<Value> operands = {}, uint64_t immediate = 0);
  Value emit(Instruction instruction, std::span<const Value> operands);
  /// Part number `index` of a wider value.
  Value unpack(Type type, Value whole, uint32_t index);
  /// Extends or truncates an integer, or leaves it as it is.
  Value resize(Type type, Value value, bool is_signed = false);

 private:
  Function& function_;
  Value position_;
  uint32_t line_ = 0;
  uint8_t flags_ = 0;
};

}  // namespace genvk::ir
