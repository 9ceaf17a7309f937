// Turns an OpenCL pipeline into Gen IR with no driver, as genvk's own driver would.
#pragma once

#include <string>
#include <vector>

#include "amber/model/script.h"
#include "amber/reflect/clspv_reflection.h"
#include "hardware/gpu.h"
#include "spirv_frontend/kernels.h"

namespace genvk::tools {

/// The pipeline's Kernel module, which clang compiles for that GPU if the pipeline has source.
amber::Spirv kernel_module_of(const amber::Script& script, const amber::Pipeline& pipeline,
                              const hw::Gpu& gpu);

struct OpenclKernel {
  std::string name;
  ir::Shader shader;
  uint32_t required_subgroup_size = 0;
  std::vector<amber::KernelArgument> arguments;
};

/// Translates the kernel that the pipeline names, or else each kernel. Throws ir::CompileError.
std::vector<OpenclKernel> translate_kernels(const amber::Script& script,
                                            const amber::Pipeline& pipeline, const hw::Gpu& gpu);

}  // namespace genvk::tools
