// Reads of storage images in formats that the hardware's typed reads lack.
#pragma once

#include "gen_ir/core/shader.h"
#include "hardware/traits.h"

namespace genvk::codegen {

/// Redirects each LoadImage to the image's raw view (abi/storage_images.h) or to the sampler, and
/// converts the texel where needed. It must run before any optimization, since each read's
/// descriptor must still be a Descriptor instruction.
void lower_image_reads(ir::Shader& shader, const hw::Traits& traits);

}  // namespace genvk::codegen
