// Instruction selection. selector.h describes how it works.
#pragma once

#include <cstdint>

#include "codegen/machine/program.h"
#include "gen_ir/core/shader.h"
#include "hardware/gpu.h"

namespace genvk::codegen {

/// Turns fully lowered Gen IR into machine IR, one operation at a time. The result is naive on
/// purpose: optimize_selection merges neighbours, and legalize repairs operands. Throws
/// ir::CompileError for an operation that the GPU lacks.
Program select_instructions(const ir::Shader& shader, const hw::Traits& traits,
                            uint32_t simd_width);

}  // namespace genvk::codegen
