// Instruction scheduling, which runs after flags are assigned and before registers are.
#pragma once

#include "codegen/machine/program.h"

namespace genvk::codegen {

/// Reorders each block to hide latency, as far as free registers allow.
void schedule(Program& program);

}  // namespace genvk::codegen
