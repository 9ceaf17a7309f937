// The mark of an unaligned load, which combine_accesses makes from adjacent byte or word loads.
#pragma once

#include "gen_ir/core/function.h"

namespace genvk::ir {

/// The immediate of a scalar B16 or B32 load whose address need not be aligned.
inline constexpr uint64_t kUnaligned = 1;

constexpr bool is_unaligned_load(const Instruction& instruction) {
  return has(instruction.op, kLoad) && !has(instruction.op, kImmediate) &&
         instruction.immediate == kUnaligned;
}

}  // namespace genvk::ir
