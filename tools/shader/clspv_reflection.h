// The OpenCL kernels of a module that clspv wrote, from its NonSemantic.ClspvReflection notes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tools/shader/build.h"

namespace genvk::tools {

/// The name of their instruction set, without its version.
inline constexpr std::string_view kClspvNotes = "NonSemantic.ClspvReflection.";

struct KernelArgument {
  uint32_t ordinal = 0;
  std::string name;
  std::string passing;  ///< How a host passes it: "storage buffer, set 0, binding 1".
  /// The set and the binding, if it has a descriptor to itself.
  std::optional<std::pair<uint32_t, uint32_t>> slot;
  uint32_t pushed_end = 0;  ///< Of a push constant: the offset of the byte after it.
};

/// In the order of the source. Empty if the module does not describe a kernel of that name.
std::vector<KernelArgument> read_kernel_arguments(const Spirv& module, const std::string& kernel);

}  // namespace genvk::tools
