// The lowering of private variables that are indexed at run time.
#pragma once

#include "gen_ir/core/shader.h"
#include "gen_ir/core/target.h"

namespace genvk::ir {

/// Turns every remaining variable into selects between SSA values, or moves it to scratch memory.
void lower_variables(Shader& shader, const Target& target);

}  // namespace genvk::ir
