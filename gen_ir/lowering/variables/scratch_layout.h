// The placement of private variables in scratch memory.
#pragma once

#include <cstdint>
#include <span>

#include "gen_ir/core/shader.h"

namespace genvk::ir {

/// Allocates scratch memory for the variables that `accesses` name, and raises
/// Shader::scratch_bytes. `accesses` must be in list order, and include the discards. Returns, for
/// each load and store, the byte offset at which its variable starts. Throws CompileError if the
/// memory does not suffice.
ValueMap<uint32_t> lay_out_scratch(Shader& shader, std::span<const Value> accesses);

}  // namespace genvk::ir
