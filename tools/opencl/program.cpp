#include "tools/opencl/program.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "amber/shader/opencl_c.h"
#include "support/text.h"

namespace genvk::tools::opencl {
namespace {

using amber::Pipeline;
using amber::ShaderSource;

Owned<cl_program> program_of_source(const Device& device, const ShaderSource& source) {
  const std::string text = amber::with_line_directive(source);
  const char* start = text.data();
  const size_t length = text.size();
  return create("clCreateProgramWithSource", GENVK_CL(clReleaseProgram),
                GENVK_CL(clCreateProgramWithSource), device.context(), 1, &start, &length);
}

Owned<cl_program> program_of_module(const Device& device, const Pipeline& pipeline,
                                    const Location& where) {
  if (query_text(GENVK_CL(clGetDeviceInfo), device.info().handle, CL_DEVICE_IL_VERSION).empty()) {
    throw Unsupported("the device takes no SPIR-V");
  }
  cl_int code = CL_SUCCESS;
  cl_program handle = GENVK_CL(clCreateProgramWithIL)(
      device.context(), pipeline.module.data(), pipeline.module.size() * sizeof(uint32_t), &code);
  if (code == CL_INVALID_VALUE) {
    throw InputError(where, "the driver finds the module malformed; genvk compile says how");
  }
  check(code, "clCreateProgramWithIL");
  Owned<cl_program> program(handle, GENVK_CL(clReleaseProgram));
  for (const amber::Specialization& each : pipeline.specializations) {
    const auto set = [&](size_t size) {
      return GENVK_CL(clSetProgramSpecializationConstant)(handle, each.id, size, &each.bits);
    };
    // Vulkan gives a Boolean four bytes, and OpenCL one.
    const amber::SpecConstant* constant = pipeline.interface.find_spec_constant(each.id);
    if (constant && set(constant->scalar_type == "bool" ? 1 : each.size) != CL_SUCCESS) {
      throw InputError(where, fmt::format("specialization constant {} is refused", each.id));
    }
  }
  return program;
}

/// The kernel that the pipeline names, or else the only one.
std::string choose_kernel(cl_program program, const std::string& choice, const Location& where) {
  std::istringstream list(query_text(GENVK_CL(clGetProgramInfo), program, CL_PROGRAM_KERNEL_NAMES));
  std::vector<std::string> names;
  for (std::string name; std::getline(list, name, ';');) names.push_back(name);
  return amber::choose_kernel(names, choice, where);
}

Parameter describe_parameter(cl_kernel kernel, cl_uint number) {
  using enum Parameter::Kind;
  const auto ask = GENVK_CL(clGetKernelArgInfo);
  Parameter parameter{.name = query_text(ask, kernel, number, CL_KERNEL_ARG_NAME),
                      .type_name = query_text(ask, kernel, number, CL_KERNEL_ARG_TYPE_NAME)};
  if (parameter.name.empty()) parameter.name = std::to_string(number);
  if (parameter.type_name.ends_with('*')) parameter.type_name.pop_back();
  const auto space = query<cl_uint>(ask, kernel, number, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
  const auto access = query<cl_uint>(ask, kernel, number, CL_KERNEL_ARG_ACCESS_QUALIFIER);
  const auto qualifiers = query<cl_bitfield>(ask, kernel, number, CL_KERNEL_ARG_TYPE_QUALIFIER);
  parameter.is_read_only = space == CL_KERNEL_ARG_ADDRESS_CONSTANT ||
                           access == CL_KERNEL_ARG_ACCESS_READ_ONLY ||
                           (qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0;
  if (space == 0) return parameter;
  parameter.kind = access != CL_KERNEL_ARG_ACCESS_NONE      ? Image
                   : parameter.type_name == "sampler_t"     ? Sampler
                   : space == CL_KERNEL_ARG_ADDRESS_PRIVATE ? Value
                   : space == CL_KERNEL_ARG_ADDRESS_LOCAL   ? LocalMemory
                                                            : Buffer;
  return parameter;
}

}  // namespace

size_t Kernel::find(const std::string& name_or_number, const Location& where) const {
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (name_or_number == parameters[i].name || name_or_number == std::to_string(i)) return i;
  }
  throw InputError(where, printable(fmt::format(
                              "kernel {} has no argument '{}'; it has {}", name, name_or_number,
                              parameters.empty() ? "none" : join_names(parameters))));
}

Owned<cl_program> Programs::build(const Pipeline& pipeline, const std::string& options) const {
  const ShaderSource& source = script_.shaders[*pipeline.shader].source;
  Owned<cl_program> program = pipeline.module.empty()
                                  ? program_of_source(device_, source)
                                  : program_of_module(device_, pipeline, source.start);
  cl_device_id device = device_.info().handle;
  const cl_int code =
      GENVK_CL(clBuildProgram)(program.get(), 1, &device, options.c_str(), nullptr, nullptr);
  if (code == CL_SUCCESS) return program;
  const std::string log = amber::printable_log(
      query_text(GENVK_CL(clGetProgramBuildInfo), program.get(), device, CL_PROGRAM_BUILD_LOG));
  if (code == CL_COMPILER_NOT_AVAILABLE) {
    throw Unsupported(log.empty() ? "the driver has no compiler" : log);
  }
  if (code != CL_BUILD_PROGRAM_FAILURE && code != CL_INVALID_BUILD_OPTIONS) {
    check(code, "clBuildProgram");
  }
  throw amber::build_error(source, log.empty() ? "the driver refuses the build" : log);
}

Kernel Programs::kernel_of(const Pipeline& pipeline) {
  const ShaderSource& source = script_.shaders[*pipeline.shader].source;
  const std::string options = amber::build_options_of(source, pipeline.call.options);
  std::string key = fmt::format("{} {}\n", *pipeline.shader, options);
  for (const amber::Specialization& each : pipeline.specializations) {
    key += fmt::format("{}={} ", each.id, each.bits);
  }
  Owned<cl_program>& program = built_[key];
  if (!program) program = build(pipeline, options);

  Kernel kernel{
      .name = choose_kernel(program.get(), pipeline.entry_point, {script_.path, pipeline.line})};
  kernel.handle = create("clCreateKernel", GENVK_CL(clReleaseKernel), GENVK_CL(clCreateKernel),
                         program.get(), kernel.name.c_str());
  const auto count =
      query<cl_uint>(GENVK_CL(clGetKernelInfo), kernel.handle.get(), CL_KERNEL_NUM_ARGS);
  for (cl_uint i = 0; i < count; ++i) {
    kernel.parameters.push_back(describe_parameter(kernel.handle.get(), i));
  }
  kernel.required_local_size =
      query<std::array<size_t, 3>>(GENVK_CL(clGetKernelWorkGroupInfo), kernel.handle.get(),
                                   device_.info().handle, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
  return kernel;
}

}  // namespace genvk::tools::opencl
