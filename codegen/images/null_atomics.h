// Atomics on a null descriptor, for GPUs whose typed atomics do not respect a null surface.
#pragma once

#include "gen_ir/core/shader.h"
#include "hardware/traits.h"

namespace genvk::codegen {

/// Makes the kernel skip each AtomicImage whose descriptor is null, with a result of 0, if the GPU
/// needs that. It must run before descriptors are lowered.
void guard_null_atomics(ir::Shader& shader, const hw::Traits& traits);

}  // namespace genvk::codegen
