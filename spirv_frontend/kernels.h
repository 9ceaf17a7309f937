// The front end's interface for OpenCL: modules with the Kernel execution model in, Gen IR out.
// abi/opencl_kernel.h says how a driver runs the result.
//
// The words need not be valid SPIR-V. Each function throws ir::CompileError, with a message for the
// build log, for a module that is malformed, unsupported or past a limit.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "abi/opencl_kernel.h"
#include "gen_ir/core/shader.h"
#include "spirv_frontend/context/kernel_options.h"

namespace genvk::spirv {

/// A specialization constant that clSetProgramSpecializationConstant can set.
struct SpecializationInfo {
  uint32_t id = 0;
  /// 1 for a Boolean.
  uint32_t bytes = 0;
};

struct ModuleInfo {
  /// The size of a pointer and of a size_t: 4 or 8.
  uint32_t pointer_bytes = 0;
  /// In the module's order. A library may have none.
  std::vector<abi::KernelSignature> kernels;
  std::vector<SpecializationInfo> specializations;
};

/// Whether the words are a well-formed module with OpenCL's memory model. It never throws.
bool is_kernel_module(std::span<const uint32_t> words);

/// Checks the module's form, capabilities, types and signatures, and lists its kernels. The bodies
/// of functions are checked only by translate_kernel(), so a build should translate each kernel
/// once, for any local size. Imports may be unresolved.
ModuleInfo describe_module(std::span<const uint32_t> words,
                           std::span<const Specialization> specializations = {});

enum class LinkResult : uint8_t {
  /// Every import that is used must be resolved.
  Executable,
  /// Imports may remain, for a later link.
  Library,
};

/// Joins modules, and resolves their imports by name. One module alone is checked for unresolved
/// imports. The result is for this front end only: it may declare a type twice.
std::vector<uint32_t> link_modules(std::span<const std::span<const uint32_t>> modules,
                                   LinkResult result);

struct TranslatedKernel {
  /// For codegen::compile(). Its subgroup size is abi::Kernel::simd_width.
  ir::Shader shader;
  /// For abi::format_printf_buffer(). Empty if the kernel does not call printf.
  std::vector<uint8_t> printf_strings;
};

/// Translates one kernel, with all its calls inlined.
TranslatedKernel translate_kernel(std::span<const uint32_t> words, const KernelOptions& options);

}  // namespace genvk::spirv
