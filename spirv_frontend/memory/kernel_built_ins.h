// The built-in variables behind OpenCL's work-item functions.
#pragma once

#include "spirv_frontend/context/context.h"

namespace genvk::spirv {

/// The number of components of a built-in. Refuses one that kernels do not have.
uint32_t kernel_built_in_size(spv::BuiltIn built_in);
/// Builds one component, as an unsigned integer of the narrowest type that is sure to hold it.
Value kernel_built_in(Context& context, spv::BuiltIn built_in, uint32_t component);

}  // namespace genvk::spirv
