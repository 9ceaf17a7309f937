// The queries of kernels.
#include "opencl/api/reply.h"
#include "opencl/program/kernel.h"

namespace genvk::opencl {
namespace {

using Sizes = std::array<size_t, 3>;

cl_kernel_arg_address_qualifier address_space_of(const abi::KernelArgument& argument) {
  switch (argument.kind) {
    case abi::ArgumentKind::GlobalBuffer:
    case abi::ArgumentKind::Image: return CL_KERNEL_ARG_ADDRESS_GLOBAL;
    case abi::ArgumentKind::ConstantBuffer: return CL_KERNEL_ARG_ADDRESS_CONSTANT;
    case abi::ArgumentKind::LocalMemory: return CL_KERNEL_ARG_ADDRESS_LOCAL;
    default: return CL_KERNEL_ARG_ADDRESS_PRIVATE;
  }
}

cl_kernel_arg_access_qualifier access_of(const abi::KernelArgument& argument) {
  if (argument.kind != abi::ArgumentKind::Image) return CL_KERNEL_ARG_ACCESS_NONE;
  switch (argument.image_access) {
    case abi::ImageAccess::ReadOnly: return CL_KERNEL_ARG_ACCESS_READ_ONLY;
    case abi::ImageAccess::WriteOnly: return CL_KERNEL_ARG_ACCESS_WRITE_ONLY;
    default: return CL_KERNEL_ARG_ACCESS_READ_WRITE;
  }
}

cl_kernel_arg_type_qualifier qualifiers_of(const abi::KernelArgument& argument) {
  const bool is_const = argument.is_const || argument.kind == abi::ArgumentKind::ConstantBuffer;
  return (is_const ? CL_KERNEL_ARG_TYPE_CONST : 0) |
         (argument.is_restrict ? CL_KERNEL_ARG_TYPE_RESTRICT : 0) |
         (argument.is_volatile ? CL_KERNEL_ARG_TYPE_VOLATILE : 0);
}

size_t subgroup_size_of(const Kernel& kernel) {
  const LocalSize& required = kernel.signature().required_local_size;
  return kernel.executable()->fix_subgroup_size(
      kernel.index(), {required[0] != 0 ? required : LocalSize{kUsualWorkGroupSize, 1, 1}});
}

/// The work-items of the local size that a query gives as its input.
size_t read_group_size(size_t bytes, const void* input) {
  require(input != nullptr && bytes != 0 && bytes <= sizeof(Sizes) && bytes % sizeof(size_t) == 0,
          CL_INVALID_VALUE);
  Sizes size{1, 1, 1};
  std::memcpy(size.data(), input, bytes);
  return size[0] * size[1] * size[2];
}

/// Answers in as many dimensions as the caller has room for, with zeros if no size has that count.
cl_int reply_with_local_size(const Kernel& kernel, size_t bytes, const void* input,
                             const Reply& reply) {
  require(input != nullptr && bytes == sizeof(size_t), CL_INVALID_VALUE);
  const size_t count = read_group_size(bytes, input);
  const size_t width = subgroup_size_of(kernel);
  const size_t most = device::divide_up(kernel.max_group_size(), width);
  const auto [x, y, z] = kernel.signature().required_local_size;
  Sizes size{};
  if (x != 0 && count == most) size = {x, y, z};
  if (x == 0 && count != 0 && count <= most) size = {count * width, 1, 1};
  const size_t dimensions =
      reply.destination != nullptr ? std::clamp<size_t>(reply.capacity / sizeof(size_t), 1, 3) : 3;
  return reply.list(std::span(size).first(dimensions));
}

}  // namespace

cl_int api::GetKernelInfo(cl_kernel handle, cl_kernel_info name, size_t capacity, void* value,
                          size_t* size) {
  const auto kernel = from_handle<Kernel>(handle);
  const abi::KernelSignature& signature = kernel->signature();
  const Reply reply{capacity, value, size};
  switch (name) {
    case CL_KERNEL_FUNCTION_NAME: return reply.text(signature.name);
    case CL_KERNEL_NUM_ARGS: return reply.as<cl_uint>(signature.arguments.size());
    case CL_KERNEL_REFERENCE_COUNT: return reply.as<cl_uint>(kernel->references());
    case CL_KERNEL_CONTEXT: return reply.as<cl_context>(kernel->context().get());
    case CL_KERNEL_PROGRAM: return reply.as<cl_program>(kernel->program().get());
    case CL_KERNEL_ATTRIBUTES:
      return reply.text(kernel->program()->origin() == Program::Origin::Il ? ""
                                                                           : signature.attributes);
    default: return CL_INVALID_VALUE;
  }
}

cl_int api::GetKernelArgInfo(cl_kernel handle, cl_uint index, cl_kernel_arg_info name,
                             size_t capacity, void* value, size_t* size) {
  const auto kernel = from_handle<Kernel>(handle);
  require(index < kernel->signature().arguments.size(), CL_INVALID_ARG_INDEX);
  const abi::KernelArgument& argument = kernel->signature().arguments[index];
  require(!argument.type_name.empty(), CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
  const Reply reply{capacity, value, size};
  switch (name) {
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER: return reply.as<cl_uint>(address_space_of(argument));
    case CL_KERNEL_ARG_ACCESS_QUALIFIER: return reply.as<cl_uint>(access_of(argument));
    case CL_KERNEL_ARG_TYPE_NAME: return reply.text(argument.type_name);
    case CL_KERNEL_ARG_TYPE_QUALIFIER: return reply.as<cl_bitfield>(qualifiers_of(argument));
    case CL_KERNEL_ARG_NAME: return reply.text(argument.name);
    default: return CL_INVALID_VALUE;
  }
}

cl_int api::GetKernelWorkGroupInfo(cl_kernel handle, cl_device_id device,
                                   cl_kernel_work_group_info name, size_t capacity, void* value,
                                   size_t* size) {
  const auto kernel = from_handle<Kernel>(handle);
  if (device != nullptr) device_of(device);
  const abi::KernelSignature& signature = kernel->signature();
  const auto [x, y, z] = signature.required_local_size;
  const Reply reply{capacity, value, size};
  switch (name) {
    case CL_KERNEL_WORK_GROUP_SIZE: return reply.as<size_t>(kernel->max_group_size());
    case CL_KERNEL_COMPILE_WORK_GROUP_SIZE: return reply.list(Sizes{x, y, z});
    case CL_KERNEL_LOCAL_MEM_SIZE:
      return reply.as<cl_ulong>(
          abi::local_memory_bytes(signature, kernel->arguments().local_bytes));
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
      return reply.as<size_t>(signature.required_subgroup_size != 0
                                  ? signature.required_subgroup_size
                                  : kSubgroupSizes.back());
    case CL_KERNEL_PRIVATE_MEM_SIZE:
    case CL_KERNEL_SPILL_MEM_SIZE_INTEL:
      return reply.as<cl_ulong>(kernel->executable()->private_bytes(kernel->index()));
    default: return CL_INVALID_VALUE;
  }
}

cl_int api::GetKernelSubGroupInfo(cl_kernel handle, cl_device_id device,
                                  cl_kernel_sub_group_info name, size_t input_bytes,
                                  const void* input, size_t capacity, void* value, size_t* size) {
  const auto kernel = from_handle<Kernel>(handle);
  if (device != nullptr) device_of(device);
  const Reply reply{capacity, value, size};
  const auto subgroups_of = [&](size_t items) {
    return reply.as<size_t>(device::divide_up(items, subgroup_size_of(*kernel)));
  };
  switch (name) {
    case CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE:
      read_group_size(input_bytes, input);
      return reply.as<size_t>(subgroup_size_of(*kernel));
    case CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE:
      return subgroups_of(read_group_size(input_bytes, input));
    case CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT:
      return reply_with_local_size(*kernel, input_bytes, input, reply);
    case CL_KERNEL_MAX_NUM_SUB_GROUPS: return subgroups_of(kernel->max_group_size());
    case CL_KERNEL_COMPILE_NUM_SUB_GROUPS: return reply.as<size_t>(0);
    case CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL:
      return reply.as<size_t>(kernel->signature().required_subgroup_size);
    default: return CL_INVALID_VALUE;
  }
}

}  // namespace genvk::opencl
