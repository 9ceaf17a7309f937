// Emission turns machine IR whose registers are assigned into bytes, in three steps:
//
//   1. Lower (lower.cpp) gives the final hardware instructions. Branches have no distances yet.
//   2. Annotate (annotate.cpp) sees all of that code, sets control bits and inserts instructions.
//   3. Link (link.cpp) fills in the distances, and encodes.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "codegen/machine/program.h"
#include "hardware/traits.h"

namespace genvk::codegen {

/// Final hardware instructions. Until they are linked, branch targets are symbolic: they follow
/// from how `if`, `else`, `endif`, kLoopLabel, `break` and `while` nest. So an instruction can be
/// inserted anywhere, and no branch needs to be corrected.
struct MachineCode {
  std::vector<hw::Instruction> instructions;
  /// For each instruction, the index in Program::instructions of the one that it was lowered from.
  std::vector<uint32_t> origins;
};

/// The hardware has no instruction for the top of a loop, so a placeholder with this opcode marks
/// where the matching `while` jumps to. Linking removes the placeholders.
inline constexpr Opcode kLoopLabel = Opcode::Illegal;

/// Expands pseudo-instructions, and splits the instructions that are too wide for the hardware.
MachineCode lower_to_final_code(const Program& program, const hw::Traits& traits);

/// Applies the workarounds that concern the final code.
void annotate(MachineCode& code, const hw::Traits& traits);

/// Resolves the branches of `code`, which was lowered from `program`, and returns its encoding.
/// Throws std::length_error if a branch is out of range. That cannot happen to a program that went
/// through reserve_lane_states.
std::vector<uint8_t> link_and_encode(MachineCode& code, const Program& program,
                                     const hw::Traits& traits);

// The next two serve control flow that is longer than a branch can jump (far_branches.cpp).

/// Sets aside the registers that `split_far_constructs` needs, as Program::lane_states. Call it
/// right after instruction selection.
void reserve_lane_states(Program& program);

/// Rewrites `code`, which was lowered from such a program and is not linked yet, so that no
/// structured branch will have to jump further than `range_bytes`.
MachineCode split_far_constructs(const MachineCode& code, const Program& program,
                                 uint32_t range_bytes);

/// The listing that users see: the disassembly of `bytes`, which encode the linked `code`. A
/// comment on each instruction gives the number of live registers, and the line in the shader's
/// source.
std::string annotated_listing(std::span<const uint8_t> bytes, const MachineCode& code,
                              const Program& program, const hw::Traits& traits);

}  // namespace genvk::codegen
