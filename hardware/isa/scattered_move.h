// `smov` is a `mov` of only those lanes whose bits are set in its second source, an immediate.
// Intel's compiler makes it of a constant flag and a move that the flag predicates (createSmov).
#pragma once

#include "hardware/isa/instruction.h"

namespace genvk::hw {

/// The `mov` that an `smov` makes in the lanes that it chooses, or any other instruction unchanged.
inline Instruction with_smov_as_move(Instruction inst) {
  if (inst.opcode != Opcode::Smov) return inst;
  inst.opcode = Opcode::Mov;
  inst.src[1] = {};
  return inst;
}

}  // namespace genvk::hw
