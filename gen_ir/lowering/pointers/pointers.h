// The pass that lowers OpenCL's pointers. It runs first, so no other pass sees them.
#pragma once

#include "gen_ir/core/shader.h"
#include "gen_ir/core/target.h"

namespace genvk::ir {

/// Turns each access through a pointer into one of a buffer, a variable, shared memory, the
/// constant data or the arguments. It does nothing to a shader without Shader::regions.
void lower_pointers(Shader& shader, const Target& target);

}  // namespace genvk::ir
