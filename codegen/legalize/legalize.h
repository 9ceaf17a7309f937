// The pass that makes every operand one that the hardware takes.
#pragma once

#include "codegen/machine/program.h"
#include "hardware/traits.h"

namespace genvk::codegen {

/// Adds the copies that machine/operand_rules.h calls for, and finds a register for each constant
/// that cannot be an immediate. Later passes must keep the operands legal.
void legalize(Program& program, const hw::Traits& traits);

}  // namespace genvk::codegen
