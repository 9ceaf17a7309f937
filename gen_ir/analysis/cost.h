// The cost model by which passes decide what to speculate, unroll and hoist.
#pragma once

#include <algorithm>
#include <cstdint>

#include "gen_ir/core/function.h"

namespace genvk::ir {

/// The assumed execution frequency of code inside this many loops: 8 for each of the first few.
inline float frequency_at(int loop_depth) {
  return static_cast<float>(1 << 3 * std::min(loop_depth, 4));
}

/// The approximate run time of an instruction, where an addition costs 1. An operation is free if
/// it becomes a source modifier, a register region, or a register that the thread starts with.
inline uint32_t cost(const Function& function, Value value) {
  constexpr uint32_t kMath = 3;
  constexpr uint32_t kDivision = 12;
  constexpr uint32_t kExpanded64Bit = 30;
  const Instruction& instruction = function[value];
  if (instruction.type == Type::B64 &&
      (has(instruction.op, kDwordOnly) || instruction.op == Op::FDiv)) {
    return kExpanded64Bit;
  }
  if (is_math_function(instruction.op)) return kMath;
  if (is_divide_or_remainder(instruction.op)) return kDivision;
  switch (instruction.op) {
    case Op::FDiv: return kMath + 1;
    case Op::Not: return instruction.type == Type::Bool ? 0 : 1;
    case Op::LoadArgument: return function.is_constant(function.operand(value, 0)) ? 0 : kMath;
    case Op::FNeg:
    case Op::FAbs:
    case Op::Unpack:
    case Op::Extract:
    case Op::Descriptor:
    case Op::Pushed:
    case Op::WorkgroupId:
    case Op::LocalIndex:
    case Op::SubgroupId: return 0;
    default: return 1;
  }
}

}  // namespace genvk::ir
