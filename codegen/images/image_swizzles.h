// Swizzles of image views, and gathers from R32G32 formats, on GPUs whose samplers get them wrong.
#pragma once

#include "gen_ir/core/shader.h"
#include "hardware/traits.h"

namespace genvk::codegen {

/// Makes the kernel correct its samples where the GPU needs that. It must run before any
/// optimization, since each Sample's descriptor must still be a Descriptor instruction.
void lower_image_swizzles(ir::Shader& shader, const hw::Traits& traits);

}  // namespace genvk::codegen
