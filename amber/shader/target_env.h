// The target environments, such as "spv1.3" and "vulkan1.2", that a shader can be built for.
#pragma once

#include <cstdint>
#include <string_view>

#include "support/errors.h"

namespace genvk::amber {

/// A named pair of versions: SPIR-V 1.`spirv_minor` and Vulkan 1.`vulkan_minor`.
struct TargetEnv {
  std::string_view name;
  uint32_t spirv_minor;
  uint32_t vulkan_minor;
};

/// An empty name means "spv1.0". For an unknown name, throws an InputError that lists the choices.
const TargetEnv& find_target_env(std::string_view name, const Location& where);

/// Returns the oldest environment that accepts a module with this version word in its header.
/// Throws Unsupported for an unknown version.
const TargetEnv& target_env_of_version(uint32_t version);

}  // namespace genvk::amber
