// The form of an instruction's words: where it ends, and which operands are ids.
#pragma once

#include "spirv_frontend/module/module.h"

namespace genvk::spirv {

/// Decodes the first instruction of `words`, and advances `words` past it.
Instruction take_instruction(std::span<const uint32_t>& words);

/// The answer is exact for the instructions that the front end translates or keeps. For any other,
/// it takes every operand for an id.
class IdOperands {
 public:
  IdOperands(const Module& module, const Instruction& instruction);

  /// `index` counts as Instruction::operands does.
  bool contains(uint32_t index) const {
    if (index == other_literal_) return false;
    if (index < first_literal_ || index >= end_of_literals_) return true;
    return period_ != 0 && (index - first_literal_) % period_ == period_ - 1;
  }

 private:
  uint32_t first_literal_ = 0;
  uint32_t end_of_literals_ = 0;
  /// If it is not 0, the range holds groups of this many operands, of which the last is an id.
  uint32_t period_ = 0;
  /// One more literal, outside the range.
  uint32_t other_literal_ = ~0U;
};

}  // namespace genvk::spirv
