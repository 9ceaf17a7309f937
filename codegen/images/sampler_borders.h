// Border colours for separate samplers on Gen7 and Haswell, which need them laid out by image
// format.
#pragma once

#include "gen_ir/core/shader.h"
#include "hardware/traits.h"

namespace genvk::codegen {

/// Fills in the shader's sampler table, with a copy for each layout, if the GPU needs that. It must
/// run before any optimization, since each Sample's two descriptors must still be descriptor
/// instructions.
void lower_sampler_borders(ir::Shader& shader, const hw::Traits& traits);

}  // namespace genvk::codegen
