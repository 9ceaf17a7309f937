#pragma once

#include <cstdint>
#include <string_view>

#include "tools/support/errors.h"

namespace genvk::tools {

/// The minor versions of SPIR-V and Vulkan that a shader is built for.
struct TargetEnv {
  std::string_view name;
  uint32_t spirv_minor;
  uint32_t vulkan_minor;
};

/// An empty name is "spv1.0". Throws an InputError that lists the choices.
const TargetEnv& find_target_env(std::string_view name, const Location& where);

/// The oldest environment that takes a module whose header has this version word. Throws
/// Unsupported.
const TargetEnv& target_env_of_version(uint32_t version);

}  // namespace genvk::tools
