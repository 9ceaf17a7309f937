// The lowering of private variables that are indexed at run time.
#pragma once

#include "gen_ir/core/shader.h"
#include "gen_ir/core/target.h"

namespace genvk::ir {

/// Turns every remaining variable into selects between SSA values, or moves it to scratch memory.
void lower_variables(Shader& shader, const Target& target);

/// Moves all of scratch memory to shared memory, if that then has at most `max_bytes`. The width
/// must be chosen.
void place_arrays(Shader& shader, const Target& target, uint32_t max_bytes);

}  // namespace genvk::ir
