// The passes that take the machine IR from virtual values to registers, in the order in which they
// run. docs/internals/register_allocation.md gives the overview.
#pragma once

#include <cstdint>

#include "codegen/machine/program.h"
#include "hardware/gpu.h"

namespace genvk::codegen {

/// Merges a phi with its operands and its result wherever they do not interfere, and removes the
/// copies between them.
void coalesce_phis(Program& program);

/// Gives each vector that a half-float `mad` reads a register of its own, where the GPU needs that.
void align_half_vectors(Program& program, const hw::Traits& traits);

/// Where register pressure is high, moves instructions down to their first readers.
void sink_to_readers(Program& program);

/// Gives each flag value a flag register. No flag value may outlive its block.
void assign_flags(Program& program);

/// Computes the operands of a message in its payload, instead of copying them there.
void coalesce_payloads(Program& program);

/// Sets the address of every value, after spilling if they do not fit. `force_spills` spills even
/// if they do, for tests. Returns the peak register pressure of the result, in registers.
uint32_t allocate_registers(Program& program, const hw::Traits& traits, bool force_spills);

/// Throws std::logic_error if a read, on any path, could find the wrong contents in a register or a
/// flag, be it because they were overwritten or because spilling lost them.
void check_allocation(const Program& program);

/// The half of check_allocation that follows values through scratch. It trusts the addresses.
void check_spills(const Program& program);

}  // namespace genvk::codegen
