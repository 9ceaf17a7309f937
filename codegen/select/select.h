#pragma once

#include "codegen/machine/program.h"
#include "gen_ir/shader.h"
#include "hardware/gpu.h"

namespace genvk::codegen {

/// Turns fully lowered Gen IR into machine instructions, one operation at a time. The result is
/// naive on purpose: optimize_selection merges neighbours, and legalize repairs operands.
Program select_instructions(const ir::Shader& shader, const hw::Traits& traits,
                            uint32_t simd_width);

}  // namespace genvk::codegen
