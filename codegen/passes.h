// The passes over the machine IR, in the order in which they run.
#pragma once

#include <vector>

#include "codegen/machine/program.h"
#include "hardware/gpu.h"

namespace genvk::codegen {

/// Propagates copies, immediates and source modifiers into their users, folds saturation and
/// conditions into the instruction before, and removes what is then dead.
void optimize_selection(Program& program, const hw::Traits& traits);

/// Removes instructions whose results nothing reads.
void remove_dead_code(Program& program);

/// Adds the copies that the hardware's operand rules call for. See operand_rules.h.
void legalize(Program& program, const hw::Traits& traits);

/// Gives a phi, its operands and its result one value wherever their lives don't overlap.
void coalesce_phis(Program& program);

/// Gives each vector that a half-float `mad` reads a register of its own, where the GPU needs that.
void align_half_vectors(Program& program, const hw::Traits& traits);

/// Replaces the jumps of each short `if` by predicates on the instructions that need one.
void predicate_branches(Program& program);

/// Shortens lives wherever the registers are crowded.
void sink_to_readers(Program& program);

/// Gives each flag value a flag register. No flag may outlive its block.
void assign_flags(Program& program);

/// Reorders each block to hide latency, as far as free registers allow.
void schedule(Program& program);

/// Computes the parts of a payload in place, instead of copying them there.
void coalesce_payloads(Program& program);

/// Spills until every value fits, then sets each one's address. Returns the most registers in use.
uint32_t allocate_registers(Program& program, const hw::Traits& traits, bool force_spills);

/// Throws if any read, on any path, could find its register overwritten by another value.
void check_allocation(const Program& program);

struct MachineCode {
  std::vector<hw::Instruction> instructions;
  /// For each instruction, the index of the one in the program that it came from.
  std::vector<uint32_t> origins;
};

/// Expands pseudo-instructions, splits what is too wide for the hardware, and resolves jumps.
MachineCode emit(const Program& program, const hw::Traits& traits);

}  // namespace genvk::codegen
