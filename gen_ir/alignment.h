#pragma once

#include "gen_ir/function.h"
#include "gen_ir/op_info.h"

namespace genvk::ir {

/// The immediate of a load of one B16 or B32 whose address may be any byte.
inline constexpr uint64_t kUnaligned = 1;

constexpr bool is_unaligned_load(const Instruction& instruction) {
  return has(instruction.op, kLoad) && !has(instruction.op, kImmediate) &&
         instruction.immediate == kUnaligned;
}

}  // namespace genvk::ir
