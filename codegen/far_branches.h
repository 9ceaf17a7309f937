// Control flow that spans more code than a branch can jump over. See far_branches.cpp.
#pragma once

#include "codegen/passes.h"

namespace genvk::codegen {

/// Keeps the registers that `split_far_constructs` needs free, in a program that has just been
/// selected.
void reserve_lane_states(Program& program);

/// Rewrites `code`, which was emitted from such a program, so that no structured branch jumps
/// further than `reach_bytes`.
MachineCode split_far_constructs(const MachineCode& code, const Program& program,
                                 uint32_t reach_bytes);

}  // namespace genvk::codegen
