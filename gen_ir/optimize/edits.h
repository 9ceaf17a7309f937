#pragma once

#include <span>
#include <vector>

#include "gen_ir/builder.h"

// Small questions and edits that several passes share.

namespace genvk::ir {

/// The type that a load gives or a store takes.
Type moved_type(const Function& function, Value access);

/// `x` and `constant`, where a value is `op(x, constant)`.
struct WithConstant {
  Value x;
  uint64_t constant = 0;
  explicit operator bool() const { return static_cast<bool>(x); }
};
inline WithConstant match_with_constant(const Function& function, Value value, Op op) {
  if (function.op(value) != op || !function.is_constant(function.operand(value, 1))) return {};
  return {function.operand(value, 0), function[function.operand(value, 1)].immediate};
}

/// The operand of `value`, if it is a unary `op`.
inline Value match(const Function& function, Value value, Op op) {
  return function.op(value) == op ? function.operand(value, 0) : Value{};
}

inline bool is_unconditional_break(const Function& function, Value value) {
  return function.op(value) == Op::BreakIf && function.is_constant(function.operand(value, 0), 1);
}

/// The whole of which `value` is part number `index`, if it is one.
Value whole_of(const Function& function, Value value, uint64_t index);

/// The value that a Pack puts together again, if it does.
Value repacked_whole(const Function& function, Value pack);

/// The one value that a phi can have, if there is only one.
Value sole_value_of_phi(Function& function, Value phi);

/// Not(condition), without stacking two of them, and with an integer comparison inverted.
Value negate_condition(Builder& builder, Value condition);

/// Erases from `first` up to but not including `end`. Uses from elsewhere become Undef.
void erase_range(Function& function, Value first, Value end);

/// Replaces a load by one value for each of its components.
void replace_components(Function& function, Value load, std::span<const Value> components);

/// Component `index` of what a load gives, which is the load itself if it has only one.
Value component(Builder& builder, Value load, uint32_t index);

/// Moves an Extract among those that directly follow its vector, and says if it was elsewhere.
bool keep_beside_vector(Function& function, Value extract);

/// `value + constant`, folded into `value` if that adds a constant itself.
Value add_constant(Builder& builder, Value value, uint64_t constant);

/// Every Loop, each after those inside it.
std::vector<Value> loops_inside_out(const Function& function);

/// The BreakIfs that leave a loop, in order.
std::vector<Value> breaks_of(const Function& function, Value loop);

}  // namespace genvk::ir
