// Ivy Bridge's sampler has no message with both gradients and a depth comparison, so the kernel
// computes the level of detail itself.
#pragma once

#include "codegen/images/texel.h"
#include "gen_ir/core/shader.h"
#include "hardware/traits.h"

namespace genvk::codegen {

/// Builds a query of the image that `sample` reads. It gives the three sizes of level 0, and the
/// number of levels.
Texel query_size(ir::Builder& builder, ir::Value sample);

/// Builds the level of detail of a Sample with gradients, before the sampler's bias and clamp.
ir::Value level_of_gradients(ir::Builder& builder, ir::Value sample);

/// Gives each Sample with gradients and a comparison an explicit level, if the GPU needs that.
void lower_shadow_gradients(ir::Shader& shader, const hw::Traits& traits);

}  // namespace genvk::codegen
