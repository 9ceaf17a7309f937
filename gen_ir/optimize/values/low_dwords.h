// The 64-bit integer operations whose low dword depends only on the low dwords of their operands.
#pragma once

#include <array>

#include "gen_ir/analysis/ranges.h"
#include "gen_ir/core/builder.h"

namespace genvk::ir {

/// Whether `value` is a B64 whose low dword the same operation can compute from low dwords.
inline bool has_dword_form(const Function& function, const Ranges& ranges, Value value) {
  if (function.type(value) != Type::B64) return false;
  switch (function.op(value)) {
    case Op::IAdd:
    case Op::ISub:
    case Op::IMul:
    case Op::INeg:
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::Not:
    case Op::Select:
    case Op::Phi: return true;
    case Op::Shl: return ranges[function.operand(value, 1)].max < 32;
    default: return false;
  }
}

/// Builds the operation of `value`, which is no phi, with each B64 operand truncated to a dword.
inline Value build_on_low_dwords(Builder& b, Value value) {
  const Function& function = b.function();
  std::array<Value, 3> operands;
  for (uint32_t i = 0; i < function.operands(value).size(); ++i) {
    const Value operand = function.operand(value, i);
    operands[i] = function.type(operand) == Type::B64 ? b.resize(Type::B32, operand) : operand;
  }
  return b(function.op(value), operands[0], operands[1], operands[2]);
}

}  // namespace genvk::ir
