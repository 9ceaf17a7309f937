// The way to make instructions, for the front end and for passes.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>

#include "gen_ir/core/function.h"

namespace genvk::ir {

/// Returns a constant or an existing value that equals the instruction, if integer constant folding
/// or an identity such as x + 0 gives one. Otherwise returns null. A commutative operation must
/// have its constant operand, if any, on the right.
Value fold(Function& function, const Instruction& instruction, std::span<const Value> operands);

/// Inserts instructions at one position. It folds constants and simple identities as it goes, so it
/// may return an existing value. It leaves float arithmetic to `simplify`, which knows the shader's
/// float controls.
class Builder {
 public:
  /// Inserts before `position`, or at the end if `position` is null.
  explicit Builder(Function& function, Value position = {})
      : function_(function), position_(position) {}

  Function& function() const { return function_; }
  void set_position(Value position) { position_ = position; }
  /// Prepares to build a replacement: inserts before `replaced`, with its source line and its
  /// kExact flag.
  void stand_in_for(Value replaced) {
    position_ = replaced;
    line_ = function_[replaced].line;
    flags_ = function_[replaced].flags & kExact;
  }
  /// These set the source line and the flags of all instructions built from now on.
  void set_line(uint32_t line) { line_ = line; }
  void set_flags(uint8_t flags) { flags_ = flags; }

  Value constant(Type type, uint64_t bits) { return function_.constant(type, bits); }
  Value u32(uint32_t value) { return constant(Type::B32, value); }
  Value boolean(bool value) { return constant(Type::Bool, value ? 1 : 0); }
  /// A float constant: `value`, rounded to the size of `type`.
  Value real(Type type, double value);

  /// Builds arithmetic, logic, a comparison or a Select. The type follows from the operands.
  Value operator()(Op op, Value a, Value b = {}, Value c = {});
  Value emit(Op op, Type type, std::initializer_list<Value> operands = {}, uint64_t immediate = 0);
  Value emit(Instruction instruction, std::span<const Value> operands);
  /// Splits `whole` into parts of the size of `type`, and returns part `index`, counted from the
  /// low end.
  Value unpack(Type type, Value whole, uint32_t index);
  /// Extends or truncates an integer to `type`. A value of that type is returned as it is.
  Value resize(Type type, Value value, bool is_signed = false);

  void begin_if(Value condition) { emit(Op::If, Type::Void, {condition}); }
  void end_if_without_else();
  /// Opens a loop that is never unrolled.
  void begin_loop() { emit(Op::Loop, Type::Void, {}, uint64_t(UnrollHint::DontUnroll)); }
  /// Closes a loop with a test at its bottom, which leaves the loop where `condition` holds.
  void end_loop_if(Value condition);

 private:
  Function& function_;
  Value position_;
  uint32_t line_ = 0;
  uint8_t flags_ = 0;
};

}  // namespace genvk::ir
