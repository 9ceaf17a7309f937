// Small pattern matchers and edits that several passes share.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "gen_ir/core/builder.h"

namespace genvk::ir {

/// The type of the data that a load returns or a store writes.
Type moved_type(const Function& function, Value access);

/// The result of matching `op(x, constant)`. It converts to false if the match failed.
struct WithConstant {
  Value x;
  uint64_t constant = 0;
  explicit operator bool() const { return static_cast<bool>(x); }
};
inline WithConstant match_with_constant(const Function& function, Value value, Op op) {
  if (function.op(value) != op || !function.is_constant(function.operand(value, 1))) return {};
  return {function.operand(value, 0), function[function.operand(value, 1)].immediate};
}

/// The first operand of `value` if its operation is `op`, and otherwise null.
inline Value match(const Function& function, Value value, Op op) {
  return function.op(value) == op ? function.operand(value, 0) : Value{};
}

inline bool is_unconditional_break(const Function& function, Value value) {
  return function.op(value) == Op::BreakIf && function.is_constant(function.operand(value, 0), 1);
}

/// If `value` unpacks part `index` of a wider value, returns that wider value. A Truncate counts as
/// part 0.
Value whole_of(const Function& function, Value value, uint64_t index);

/// If `pack` only reassembles the parts of one value in their order, returns that value.
Value repacked_whole(const Function& function, Value pack);

/// If the phi is trivial, returns the one value that can replace it. Otherwise returns null.
Value sole_value_of_phi(Function& function, Value phi);

/// Builds the negation of a Bool. It cancels a Not, and inverts a comparison that has at most one
/// use and an exact inverse.
Value negate_condition(Builder& builder, Value condition);

/// Erases from `first` up to but not including `end`. Remaining uses of those values become Undef.
void erase_range(Function& function, Value first, Value end);

/// Erases a scalar or vector load, and replaces component i by `components[i]`.
void replace_components(Function& function, Value load, std::span<const Value> components);

/// Component `index` of a load's result. For a scalar load, that is the load itself.
Value component(Builder& builder, Value load, uint32_t index);

/// Moves an Extract to directly after its vector, unless only other Extracts of that vector lie
/// between. Returns whether it moved.
bool keep_beside_vector(Function& function, Value extract);

/// Builds `value + constant`. If `value` is itself `x + c`, builds `x + (c + constant)`.
Value add_constant(Builder& builder, Value value, uint64_t constant);

/// Reads the dword at a constant byte offset of the dispatch's arguments (abi/arguments.h).
Value read_argument(Builder& builder, uint32_t offset);

/// Replaces an access by `if (condition) { copy 0 } else { copy 1 }` at the builder's position.
/// Copy i uses `descriptors[i]`, and copy 0 also gets `then_flags`. Phis join the results.
void split_access(Builder& builder, Value access, Value condition, std::array<Value, 2> descriptors,
                  uint8_t then_flags);

/// The three markers of a branch: its If, its Else and its EndIf.
struct Branch {
  Value begin;
  Value middle;
  Value end;
};

/// The instructions for which `matches(value)` holds, in list order.
template <typename Predicate>
std::vector<Value> find_all(const Function& function, const Predicate& matches) {
  std::vector<Value> found;
  for (Value value : function) {
    if (matches(value)) found.push_back(value);
  }
  return found;
}

/// All Loop markers, with inner loops before the loops that contain them.
std::vector<Value> loops_inside_out(const Function& function);

/// The BreakIfs that leave a loop, in order.
std::vector<Value> breaks_of(const Function& function, Value loop);

}  // namespace genvk::ir
