#pragma once

#include <cstdint>

#include "tests/unit/gen_ir/interpreter.h"

namespace genvk::ir {

/// A shader with no undefined behaviour and no races, in the shape that the front end gives:
/// nested branches and loops, variables for all that crosses them, and integers of every size.
Shader random_shader(uint32_t seed);

/// Inputs for it.
Memory random_memory(uint32_t seed);

}  // namespace genvk::ir
