// Translates function bodies. The IR has no calls, so every function is inlined.
#pragma once

#include "spirv_frontend/context/context.h"

namespace genvk::spirv {

/// Translates the function's body at the builder's position, and returns its result.
Object inline_function(Context& context, Id function, std::span<const Id> arguments);

}  // namespace genvk::spirv
