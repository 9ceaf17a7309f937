// Creates programs and answers their queries. build.cpp builds them.
#include "opencl/program/program.h"

#include <cstring>

#include "opencl/api/reply.h"
#include "opencl/program/executable.h"

namespace genvk::opencl {
namespace {

using enum Program::Origin;

/// The application gives one pointer for each device, to memory of the size that it has asked for.
cl_int reply_with_binary(const Reply& reply, const std::vector<std::byte>& binary) {
  if (reply.destination != nullptr) {
    require(reply.capacity >= sizeof(std::byte*), CL_INVALID_VALUE);
    if (std::byte* place = *static_cast<std::byte**>(reply.destination))
      std::ranges::copy(binary, place);
  }
  if (reply.size != nullptr) *reply.size = sizeof(std::byte*);
  return CL_SUCCESS;
}

std::string kernel_names(const Executable& executable) {
  std::vector<std::string> names;
  for (const abi::KernelSignature& kernel : executable.kernels()) names.push_back(kernel.name);
  return join(names, ";");
}

}  // namespace

Program::Program(std::shared_ptr<Context> context, Origin origin, std::string source, Code input)
    : ContextObject(std::move(context)),
      origin_(origin),
      source_(std::move(source)),
      input_(std::move(input)),
      build_(std::make_shared<Build>(Build{.code = origin == Binary ? input_ : Code{}})) {}

Code Program::specialized_input() const {
  Code code = input_;
  const std::scoped_lock lock(mutex_);
  if (!specializations_.empty()) write_specializations(code.spirv, specializations_);
  return code;
}

void Program::specialize(uint32_t id, uint64_t bits) {
  const std::scoped_lock lock(mutex_);
  specializations_[id] = bits;
}

std::shared_ptr<const Program::Build> Program::build() const {
  const std::scoped_lock lock(mutex_);
  return build_;
}

void Program::begin_build() {
  const std::scoped_lock lock(mutex_);
  require(kernels_ == 0 && build_->status != CL_BUILD_IN_PROGRESS, CL_INVALID_OPERATION);
  build_ = std::make_shared<Build>(Build{CL_BUILD_IN_PROGRESS});
}

void Program::end_build(std::shared_ptr<const Build> result) {
  const std::scoped_lock lock(mutex_);
  build_ = std::move(result);
}

std::shared_ptr<Executable> Program::attach_kernel() {
  const std::scoped_lock lock(mutex_);
  require(build_->executable != nullptr, CL_INVALID_PROGRAM_EXECUTABLE);
  ++kernels_;
  return build_->executable;
}

std::shared_ptr<Executable> Program::executable() const {
  std::shared_ptr<Executable> executable = build()->executable;
  require(executable != nullptr, CL_INVALID_PROGRAM_EXECUTABLE);
  return executable;
}

void check_devices(cl_uint count, const cl_device_id* devices) {
  require((count == 0) == (devices == nullptr), CL_INVALID_VALUE);
  for (cl_device_id device : std::span(devices, count)) device_of(device);
}

cl_program api::CreateProgramWithSource(cl_context handle, cl_uint count, const char** strings,
                                        const size_t* lengths, cl_int* /*error*/) {
  const auto context = from_handle<Context>(handle);
  require(count != 0 && strings != nullptr, CL_INVALID_VALUE);
  std::string source;
  for (cl_uint i = 0; i < count; ++i) {
    require(strings[i] != nullptr, CL_INVALID_VALUE);
    // Some programs count the closing zero in the length.
    const bool has_length = lengths != nullptr && lengths[i] != 0;
    source.append(strings[i],
                  has_length ? strnlen(strings[i], lengths[i]) : std::strlen(strings[i]));
  }
  return create<Program>(context, Source, std::move(source));
}

cl_program api::CreateProgramWithIL(cl_context handle, const void* il, size_t bytes,
                                    cl_int* /*error*/) {
  const auto context = from_handle<Context>(handle);
  require(il != nullptr && bytes != 0 && bytes % sizeof(uint32_t) == 0, CL_INVALID_VALUE);
  Code code{CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            std::vector<uint32_t>(bytes / sizeof(uint32_t))};
  std::memcpy(code.spirv.data(), il, bytes);
  require(spirv::is_kernel_module(code.spirv), CL_INVALID_VALUE);
  return create<Program>(context, Il, "", std::move(code));
}

cl_program api::CreateProgramWithBinary(cl_context handle, cl_uint count,
                                        const cl_device_id* devices, const size_t* lengths,
                                        const unsigned char** binaries, cl_int* statuses,
                                        cl_int* /*error*/) {
  const auto context = from_handle<Context>(handle);
  check_devices(count, devices);
  require(count != 0 && lengths != nullptr && binaries != nullptr, CL_INVALID_VALUE);
  std::optional<Code> code;
  cl_int error = CL_SUCCESS;
  for (cl_uint i = 0; i < count; ++i) {
    const bool is_given = lengths[i] != 0 && binaries[i] != nullptr;
    if (is_given)
      code =
          load_binary(std::as_bytes(std::span(binaries[i], lengths[i])), context->device().target);
    const cl_int status = !is_given ? CL_INVALID_VALUE : code ? CL_SUCCESS : CL_INVALID_BINARY;
    if (statuses != nullptr) statuses[i] = status;
    if (error == CL_SUCCESS) error = status;
  }
  require(error == CL_SUCCESS, error);
  return create<Program>(context, Binary, "", std::move(*code));
}

/// The device has no built-in kernels, so every name is wrong.
cl_program api::CreateProgramWithBuiltInKernels(cl_context context, cl_uint count,
                                                const cl_device_id* devices, const char* /*names*/,
                                                cl_int* /*error*/) {
  from_handle<Context>(context);
  check_devices(count, devices);
  throw Error{CL_INVALID_VALUE};
}

cl_int api::RetainProgram(cl_program program) { return retain<Program>(program); }

cl_int api::ReleaseProgram(cl_program program) { return release<Program>(program); }

cl_int api::SetProgramSpecializationConstant(cl_program handle, cl_uint id, size_t bytes,
                                             const void* value) {
  const auto program = from_handle<Program>(handle);
  require(program->origin() == Il, CL_INVALID_PROGRAM);
  const spirv::ModuleInfo module = spirv::describe_module(program->input().spirv);
  const auto found = std::ranges::find(module.specializations, id, &spirv::SpecializationInfo::id);
  require(found != module.specializations.end(), CL_INVALID_SPEC_ID);
  uint64_t bits = 0;
  require(value != nullptr && bytes == found->bytes && bytes <= sizeof bits, CL_INVALID_VALUE);
  std::memcpy(&bits, value, bytes);
  program->specialize(id, bits);
  return CL_SUCCESS;
}

cl_int api::GetProgramInfo(cl_program handle, cl_program_info name, size_t capacity, void* value,
                           size_t* size) {
  const auto program = from_handle<Program>(handle);
  Device& device = program->context()->device();
  const auto binary = [&] { return save_binary(program->build()->code, device.target); };
  const Reply reply{capacity, value, size};
  switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT: return reply.as<cl_uint>(program->references());
    case CL_PROGRAM_CONTEXT: return reply.as<cl_context>(program->context().get());
    case CL_PROGRAM_NUM_DEVICES: return reply.as<cl_uint>(1);
    case CL_PROGRAM_DEVICES: return reply.as<cl_device_id>(&device);
    case CL_PROGRAM_SOURCE: return reply.text(program->source());
    case CL_PROGRAM_IL:
      return program->origin() == Il ? reply.list(program->input().spirv) : reply.bytes({});
    case CL_PROGRAM_BINARY_SIZES: return reply.as<size_t>(binary().size());
    case CL_PROGRAM_BINARIES: return reply_with_binary(reply, binary());
    case CL_PROGRAM_NUM_KERNELS: return reply.as<size_t>(program->executable()->kernels().size());
    case CL_PROGRAM_KERNEL_NAMES: return reply.text(kernel_names(*program->executable()));
    case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
    case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT: return reply.as<cl_bool>(CL_FALSE);
    default: return CL_INVALID_VALUE;
  }
}

cl_int api::GetProgramBuildInfo(cl_program handle, cl_device_id device, cl_program_build_info name,
                                size_t capacity, void* value, size_t* size) {
  const auto build = from_handle<Program>(handle)->build();
  device_of(device);
  const Reply reply{capacity, value, size};
  switch (name) {
    case CL_PROGRAM_BUILD_STATUS: return reply.as<cl_build_status>(build->status);
    case CL_PROGRAM_BUILD_OPTIONS: return reply.text(build->options);
    case CL_PROGRAM_BUILD_LOG: return reply.text(build->log);
    case CL_PROGRAM_BINARY_TYPE: return reply.as<cl_program_binary_type>(build->code.type);
    case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE: return reply.as<size_t>(0);
    default: return CL_INVALID_VALUE;
  }
}

}  // namespace genvk::opencl
