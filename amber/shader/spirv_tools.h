// Assembles, validates and optimizes SPIR-V with the installed SPIRV-Tools, which may be older than
// the compiler that wrote the module.
#pragma once

#include <string>
#include <vector>

#include "amber/shader/build.h"

namespace genvk::amber {

/// Throws Unsupported if the text needs a capability that is newer than the installed assembler.
Spirv assemble_spirv(const ShaderSource& source);

/// Runs spirv-opt's passes, named by their flags.
Spirv optimize_spirv(const Spirv& module, const std::vector<std::string>& flags,
                     const Location& where);

/// Whether the installed SPIRV-Tools knows the capability with this number.
bool is_known_capability(uint32_t capability);

/// Throws an InputError if the module is invalid for every Vulkan device. A module with a
/// capability that the validator does not know is accepted unchecked.
void validate_spirv(const Spirv& module, const Location& where);

}  // namespace genvk::amber
