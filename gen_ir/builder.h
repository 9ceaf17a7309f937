#pragma once

#include <initializer_list>
#include <span>

#include "gen_ir/function.h"

namespace genvk::ir {

/// Makes instructions at one position. It folds constants and simple identities as it goes, so
/// the value it returns may be one that was there already.
class Builder {
 public:
  /// Builds before `position`, or at the end when that names nothing.
  explicit Builder(Function& function, Value position = {})
      : function_(function), position_(position) {}

  Function& function() const { return function_; }
  void set_position(Value position) { position_ = position; }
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

 private:
  Function& function_;
  Value position_;
  uint32_t line_ = 0;
  uint8_t flags_ = 0;
};

}  // namespace genvk::ir
