// Ivy Bridge's surfaces have no channel selects, so its kernels swizzle what they sample. A view's
// swizzle reaches them in its image word, and an identity costs one uniform branch.
//
// Gen7 and 7.5 gather from an R32G32 format only through a surface of R32G32_FLOAT_LD, so gathers
// use the image's RawDescriptor. That surface moves green to blue and knows no integer 1, and the
// same branch puts both right. For every other format it is the ordinary surface.
#pragma once

#include "gen_ir/shader.h"
#include "hardware/gpu.h"

namespace genvk::codegen {

/// It needs each Sample's descriptor to be a Descriptor instruction.
void lower_image_swizzles(ir::Shader& shader, const hw::Traits& traits);

}  // namespace genvk::codegen
