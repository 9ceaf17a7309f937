// The built-in input variables of a compute shader.
#pragma once

#include "spirv_frontend/context/context.h"

namespace genvk::spirv {

/// Builds one dword of a built-in.
Value built_in_component(Context& context, spv::BuiltIn built_in, uint32_t component);
/// The number of dwords in a built-in. Refuses one that compute shaders do not have.
uint32_t built_in_size(spv::BuiltIn built_in);
/// Builds the first dword of a mask such as SubgroupLtMask. Passing SubgroupSize gives the mask of
/// all the subgroup's lanes.
Value subgroup_mask(ir::Builder& b, spv::BuiltIn mask);

}  // namespace genvk::spirv
