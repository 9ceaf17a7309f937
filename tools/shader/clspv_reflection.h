// The OpenCL kernels of a module that clspv wrote, from its NonSemantic.ClspvReflection notes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/shader/build.h"

namespace genvk::tools {

struct KernelArgument {
  uint32_t ordinal = 0;
  std::string name;
  std::string passing;  ///< How a host passes it: "storage buffer, set 0, binding 1".
  /// The set and the binding, if it has a descriptor to itself.
  std::optional<std::pair<uint32_t, uint32_t>> slot;
};

/// In the order of the source. Empty if the module does not describe a kernel of that name.
std::vector<KernelArgument> read_kernel_arguments(const Spirv& module, const std::string& kernel);

}  // namespace genvk::tools
