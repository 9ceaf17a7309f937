// The algebraic rewrite rules of `simplify`. A rule returns a value equal to the instruction at its
// Site, or null if it does not apply. Whatever a rule builds is simplified in turn, so every rule
// must make the code smaller or more canonical, or the pass would not end.
#pragma once

#include <cstdint>
#include <optional>

#include "gen_ir/analysis/ranges.h"
#include "gen_ir/core/edits.h"

namespace genvk::ir {

/// The instruction `value = op(x, y, z)`, and the means to rewrite it. Missing operands are null.
/// If a commutative operation has a constant operand, that is `y`.
struct Site {
  const Shader& shader;
  const Target& target;
  Function& function;
  Ranges& ranges;
  Builder& b;
  Value value;
  Op op;
  Type type;
  Value x;
  Value y;
  Value z;
  /// The bits of `y`, if it is a constant.
  std::optional<uint64_t> y_bits;

  Value constant(uint64_t bits) const { return b.constant(type, bits); }
  bool is(Value other, Op other_op) const { return function.op(other) == other_op; }
  /// Whether the operand `other` has no other use, and so dies if this instruction is rewritten.
  bool is_only_user_of(Value other) const { return function.has_one_use(other); }
  /// The first and the second operand of another instruction.
  Value first(Value other) const { return function.operand(other, 0); }
  Value second(Value other) const { return function.operand(other, 1); }
  WithConstant with_constant(Value other, Op other_op) const {
    return match_with_constant(function, other, other_op);
  }
};

/// Arithmetic, bitwise operations and shifts.
Value rewrite_integer(const Site& site);
/// Division and remainder.
Value rewrite_division(const Site& site);
/// Logic on Bool, integer comparisons and selects.
Value rewrite_condition(const Site& site);
/// Extensions, truncations, packing and unpacking.
Value rewrite_resize(const Site& site);
/// Integer operations on B64 that 32 bits can do.
Value rewrite_wide(const Site& site);
Value rewrite_float(const Site& site);

}  // namespace genvk::ir
