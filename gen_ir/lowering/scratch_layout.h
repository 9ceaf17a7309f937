#pragma once

#include <cstdint>
#include <span>

#include "gen_ir/shader.h"

namespace genvk::ir {

/// Gives scratch memory to the variables that `accesses` name, and raises Shader::scratch_bytes.
/// The accesses are in the order of the list, discards included. The result holds, for each load
/// and store, the byte offset at which its variable starts. Throws CompileError past the limit.
ValueMap<uint32_t> lay_out_scratch(Shader& shader, std::span<const Value> accesses);

}  // namespace genvk::ir
