// Runs a script of OpenCL kernels through any OpenCL driver.
#pragma once

#include "tools/client/runner.h"
#include "tools/opencl/program.h"

namespace genvk::tools::opencl {

/// As tools::run_script. `programs` must be those of this device and script.
RunResult run_script(const Device& device, Programs& programs, const amber::Script& script,
                     const RunOptions& options);

}  // namespace genvk::tools::opencl
