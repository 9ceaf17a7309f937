// Ivy Bridge's sampler has no message with both gradients and a depth comparison, so the kernel
// finds the level itself.
#pragma once

#include "gen_ir/builder.h"
#include "gen_ir/shader.h"
#include "hardware/gpu.h"

namespace genvk::codegen {

/// Builds a query of the image that `sample` reads: its three sizes, and its number of levels.
std::array<ir::Value, 4> query_size(ir::Builder& builder, ir::Value sample);

/// Builds the level of detail that a Sample with gradients has before the sampler's bias.
ir::Value level_of_gradients(ir::Builder& builder, ir::Value sample);

void lower_shadow_gradients(ir::Shader& shader, const hw::Traits& traits);

}  // namespace genvk::codegen
