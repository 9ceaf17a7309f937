// The fallback of sampler_borders.h for Ivy Bridge kernels with more than 8 samplers: corrects the
// border colour of B4G4R4A4 images by arithmetic.
#pragma once

#include "gen_ir/core/shader.h"

namespace genvk::codegen {

/// Corrects the result of a Sample whose sampler has its border colour in the plain layout.
void move_border_alpha(ir::Shader& shader, ir::Value sample);

}  // namespace genvk::codegen
