// Gives a bare OpenCL kernel its arguments and its range from the command line.
#pragma once

#include "tools/bare_shader/bare_shader.h"
#include "tools/opencl/program.h"

namespace genvk::tools {

/// As add_dispatch, for a script that wraps a kernel. The driver has described the kernel.
std::vector<std::string> add_kernel_call(amber::Script& script, const opencl::Kernel& kernel,
                                         const DispatchArguments& arguments);

}  // namespace genvk::tools
