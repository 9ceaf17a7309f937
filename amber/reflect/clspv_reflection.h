// Reads the arguments of OpenCL kernels from a module that clspv compiled. clspv describes them in
// instructions of the NonSemantic.ClspvReflection set.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "amber/shader/build.h"

namespace genvk::amber {

/// The instruction set's name, without the version number that ends it.
inline constexpr std::string_view kClspvReflectionSet = "NonSemantic.ClspvReflection.";

struct KernelArgument {
  uint32_t ordinal = 0;  ///< Its position in the kernel's parameter list.
  std::string name;
  std::string passing;  ///< How a host passes it: "storage buffer, set 0, binding 1".
  /// The descriptor set and binding, if the argument has a descriptor to itself.
  std::optional<std::pair<uint32_t, uint32_t>> slot;
  /// For an argument that is a push constant, the offset of the byte after it. Otherwise 0.
  uint32_t push_constant_end = 0;
};

/// Returns the arguments in source order, or none if the module describes no kernel of that name.
std::vector<KernelArgument> read_kernel_arguments(const Spirv& module, const std::string& kernel);

}  // namespace genvk::amber
