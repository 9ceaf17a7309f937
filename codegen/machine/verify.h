// The verifier of the machine IR, which GENVK_DEBUG=check runs after selection and each later pass.
#pragma once

#include "codegen/machine/program.h"
#include "hardware/traits.h"

namespace genvk::codegen {

/// What a pass establishes about a program, and all later passes must preserve. These are bits.
enum Guarantee : unsigned {
  /// operand_rules.h accepts every instruction.
  kLegalOperands = 1,
  /// Each flag value has a flag register, which nothing else overwrites while the value is live.
  kFlagsAssigned = 2,
  /// Each other value has an aligned address inside the register file. That the live ones do not
  /// overlap is left to the allocator's own checker.
  kRegistersAssigned = 4,
};

/// Checks the rules that always hold, and those of the Guarantee bits in `guarantees`. Throws
/// std::logic_error with the first rule that is broken, and the instruction that breaks it.
void verify(const Program& program, const hw::Traits& traits, unsigned guarantees = 0);

}  // namespace genvk::codegen
