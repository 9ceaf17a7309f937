// Assembles, validates and optimizes with SPIRV-Tools, which may be older than the module.
#pragma once

#include <string>
#include <vector>

#include "tools/shader/build.h"

namespace genvk::tools {

/// Throws Unsupported if the text needs a capability that the installed assembler predates.
Spirv assemble_spirv(const ShaderSource& source);

/// Runs spirv-opt's passes, named by their flags.
Spirv optimize_spirv(const Spirv& module, const std::vector<std::string>& flags,
                     const Location& where);

bool is_known_capability(uint32_t capability);

/// Refuses a module that no Vulkan device may be given. What is only too new is let through.
void validate_spirv(const Spirv& module, const Location& where);

}  // namespace genvk::tools
