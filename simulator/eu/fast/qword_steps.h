// Fast steps for integer instructions with a 64-bit operand, which are mostly address arithmetic.
// They dispatch on opcode and types once per instruction, where alu.cpp does so for every lane.
#pragma once

#include "simulator/eu/semantics/step.h"

namespace genvk::sim::eu {

/// Returns the handler for `op`. Returns null for any other kind of instruction, and where an
/// intermediate result needs more than 64 bits.
Handler qword_handler(const Operation& op);

}  // namespace genvk::sim::eu
