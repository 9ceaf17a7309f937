// A driver compiles a kernel when it is enqueued, and knows its local size and its arguments then.
// What the pipeline leaves open is assumed here: see the constants below. The buffers are taken to
// be distinct, as those of most calls are.
#include "tools/commands/opencl_kernels.h"

#include <fmt/format.h>

#include <algorithm>

#include "amber/shader/opencl_c.h"
#include "toolchain/toolchain.h"

namespace genvk::tools {
namespace {

constexpr uint32_t kAssumedLocalSize = 64;
constexpr uint32_t kAssumedLocalArgumentBytes = 1024;

toolchain::BuildOptions options_of(const amber::Script& script, const amber::Pipeline& pipeline) {
  const amber::ShaderSource& source = script.shaders[*pipeline.shader].source;
  try {
    return toolchain::parse_compile_options(
        toolchain::split_options(amber::build_options_of(source, pipeline.call.options)));
  } catch (const InputError& error) {
    throw InputError({script.path, pipeline.line}, error.what());
  }
}

std::string passing_of(const abi::KernelArgument& argument) {
  using enum abi::ArgumentKind;
  const char* what = argument.kind == GlobalBuffer     ? "global buffer"
                     : argument.kind == ConstantBuffer ? "constant buffer"
                     : argument.kind == LocalMemory    ? "local memory"
                     : argument.kind == Image          ? "image"
                     : argument.kind == Sampler        ? "sampler"
                                                       : nullptr;
  const std::string passing = what ? what : fmt::format("value of {} bytes", argument.bytes);
  return argument.type_name.empty() ? passing
                                    : passing + ", " + amber::printable_log(argument.type_name);
}

std::array<uint32_t, 3> local_size_of(const amber::KernelCall& call,
                                      const abi::KernelSignature& signature) {
  if (call.local_size.empty() && signature.required_local_size[0] != 0) {
    return signature.required_local_size;
  }
  std::array<uint32_t, 3> size{kAssumedLocalSize, 1, 1};
  std::ranges::copy(call.local_size, size.begin());
  return size;
}

OpenclKernel translate(const amber::Spirv& module, const abi::KernelSignature& signature,
                       const amber::KernelCall& call, spirv::KernelOptions options) {
  OpenclKernel kernel{.name = signature.name,
                      .required_subgroup_size = signature.required_subgroup_size};
  std::vector<uint32_t> local_bytes;
  for (const abi::KernelArgument& argument : signature.arguments) {
    const uint32_t number = kernel.arguments.size();
    const std::string name = argument.name.empty() ? std::to_string(number) : argument.name;
    kernel.arguments.push_back({number, name, passing_of(argument)});
    const amber::ArgumentValue* given = call.find(name, number);
    const auto* local =
        given ? std::get_if<amber::ArgumentValue::LocalMemory>(&given->value) : nullptr;
    local_bytes.push_back(local ? local->bytes : kAssumedLocalArgumentBytes);
  }
  options.name = signature.name;
  options.local_size = local_size_of(call, signature);
  options.local_argument_bytes = local_bytes;
  kernel.shader = spirv::translate_kernel(module, options).shader;
  return kernel;
}

}  // namespace

amber::Spirv kernel_module_of(const amber::Script& script, const amber::Pipeline& pipeline,
                              const hw::Gpu& gpu) {
  if (!pipeline.module.empty()) return pipeline.module;
  const amber::ShaderSource& source = script.shaders[*pipeline.shader].source;
  toolchain::Result result =
      toolchain::compile({"program.cl", amber::with_line_directive(source)},
                         options_of(script, pipeline), toolchain::target_of(gpu));
  if (result) return std::move(result.spirv);
  const std::string log = amber::printable_log(result.log);
  if (result.status == toolchain::Result::Status::NoTool) throw Unsupported(log);
  throw amber::build_error(source, log);
}

std::vector<OpenclKernel> translate_kernels(const amber::Script& script,
                                            const amber::Pipeline& pipeline, const hw::Gpu& gpu) {
  const amber::Spirv module = kernel_module_of(script, pipeline, gpu);
  std::vector<spirv::Specialization> specializations;
  for (const amber::Specialization& each : pipeline.specializations) {
    specializations.push_back({each.id, each.bits});
  }
  const spirv::ModuleInfo info = spirv::describe_module(module, specializations);
  std::vector<std::string> names;
  for (const abi::KernelSignature& signature : info.kernels) names.push_back(signature.name);
  if (names.empty() || !pipeline.entry_point.empty()) {
    amber::choose_kernel(names, pipeline.entry_point, {script.path, pipeline.line});
  }
  const spirv::KernelOptions options{
      .specializations = specializations,
      .has_distinct_buffers = true,
      .relaxed_math = options_of(script, pipeline).has("-cl-fast-relaxed-math")};
  std::vector<OpenclKernel> kernels;
  for (const abi::KernelSignature& signature : info.kernels) {
    if (!pipeline.entry_point.empty() && signature.name != pipeline.entry_point) continue;
    kernels.push_back(translate(module, signature, pipeline.call, options));
  }
  return kernels;
}

}  // namespace genvk::tools
