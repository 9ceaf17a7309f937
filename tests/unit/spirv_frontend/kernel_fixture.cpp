#include "tests/unit/spirv_frontend/kernel_fixture.h"

#include <cstring>

#include "abi/arguments.h"
#include "hardware/gpu.h"
#include "tests/unit/gen_ir/interpreter.h"
#include "toolchain/toolchain.h"

namespace genvk::spirv {
namespace {

toolchain::Result compile_source(const std::string& source, const char* gpu) {
  return toolchain::compile({"test.cl", source}, {}, toolchain::target_of(*hw::find_gpu(gpu)));
}

Words module_of(const toolchain::Result& result) {
  if (!result) throw std::invalid_argument(result.log);
  return result.spirv;
}

}  // namespace

ir::Shader lower_kernel(const Words& module, KernelOptions options) {
  options.local_size = {8, 1, 1};
  ir::Shader shader = translate_kernel(module, options).shader;
  ir::verify(shader);
  ir::lower_pointers(shader, {});
  ir::verify(shader);
  return shader;
}

Words run_kernel(ir::Shader shader, Words data) {
  ir::lower_resources(shader, {});
  ir::Memory memory{.buffers = {{0, ir::Bytes(4 * data.size())}}};
  std::memcpy(memory.buffers[0].data(), data.data(), 4 * data.size());
  memory.push_constants.resize(abi::argument::kEnd);
  std::memcpy(&memory.push_constants[abi::argument::kKernelArguments], &abi::address::kFirstBuffer,
              4);
  ir::interpret(shader, memory);
  std::memcpy(data.data(), memory.buffers[0].data(), 4 * data.size());
  return data;
}

void KernelSource::SetUp() {
  static const toolchain::Result probe = compile_source("kernel void k() {}", "skl");
  if (probe.status == toolchain::Result::Status::NoTool) GTEST_SKIP() << probe.log;
}

Words KernelSource::build(const std::string& source, const char* gpu) {
  return module_of(compile_source(source, gpu));
}

Words KernelSource::build_with_generic_pointers(const std::string& source) {
  toolchain::Target target = toolchain::target_of(*hw::find_gpu("skl"));
  target.features.emplace_back("__opencl_c_generic_address_space");
  return module_of(
      toolchain::compile({"test.cl", source}, {.arguments = {"-cl-std=CL3.0"}}, target));
}

}  // namespace genvk::spirv
