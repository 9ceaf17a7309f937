// The front end's interface: one compute entry point of a SPIR-V module in, Gen IR out.
// docs/internals/front_end.md describes the folders below this one.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "gen_ir/core/shader.h"
#include "spirv_frontend/context/options.h"

namespace genvk::spirv {

/// Translates one compute entry point, with all its calls inlined. The words need not be valid
/// SPIR-V: a module that is malformed, unsupported or past a limit throws ir::CompileError.
ir::Shader translate(std::span<const uint32_t> words, const Options& options = {});

/// The names of the module's compute entry points, in order. Throws ir::CompileError.
std::vector<std::string> list_entry_points(std::span<const uint32_t> words);

}  // namespace genvk::spirv
