// Describes a kernel to the driver: the kinds, names and layout of its arguments, and its
// attributes.

#include <algorithm>
#include <array>
#include <bit>

#include "abi/arguments.h"
#include "spirv_frontend/kernel/kernel.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;
using abi::ArgumentKind;

abi::ImageShape shape_of(const ImageType& image) {
  using enum abi::ImageShape;
  require(!image.is_multisampled, "multisampled images are not supported");
  switch (image.dim) {
    case spv::Dim::Dim1D: return image.is_arrayed ? Array1D : Image1D;
    case spv::Dim::Dim2D: return image.is_arrayed ? Array2D : Image2D;
    case spv::Dim::Dim3D: return Image3D;
    case spv::Dim::Buffer: return Buffer;
    default: fail("image dimension {} is not supported", static_cast<uint32_t>(image.dim));
  }
}

abi::KernelArgument pointer_argument(const Type& type) {
  require(type.element != nullptr, "a pointer's type was only declared forward");
  switch (type.storage) {
    case spv::StorageClass::CrossWorkgroup:
      return {.kind = ArgumentKind::GlobalBuffer, .bytes = type.size[kExplicit]};
    case spv::StorageClass::UniformConstant:
      return {
          .kind = ArgumentKind::ConstantBuffer, .bytes = type.size[kExplicit], .is_const = true};
    case spv::StorageClass::Workgroup:
      // Programs cast a pointer to bytes or to void, and expect it to suit a float4.
      return {.kind = ArgumentKind::LocalMemory,
              .alignment = std::max<uint32_t>(type.element->c_alignment, 16)};
    case spv::StorageClass::Function: return {.bytes = type.element->size[kExplicit]};
    default: fail("an argument cannot point to the storage class {}", name_of(type.storage));
  }
}

/// All of an argument's description that follows from its type.
abi::KernelArgument argument_of(const Type& type) {
  switch (type.kind) {
    case Kind::Pointer: return pointer_argument(type);
    case Kind::Sampler: return {.kind = ArgumentKind::Sampler, .bytes = 4};
    case Kind::Image:
      require(type.image.access <= spv::AccessQualifier::ReadWrite, "an image's access is unknown");
      return {.kind = ArgumentKind::Image,
              .bytes = sizeof(abi::ImageArgument),
              .image_shape = shape_of(type.image),
              .image_access = static_cast<abi::ImageAccess>(type.image.access)};
    default:
      require(type.holds(Kind::Int) || type.holds(Kind::Float) || type.kind == Kind::Struct ||
                  type.kind == Kind::Array,
              "an argument cannot have this type");
      return {.bytes = type.size[kExplicit]};
  }
}

/// Removes and returns the text up to the next comma.
std::string_view take_item(std::string_view& list) {
  const std::string_view item = list.substr(0, list.find(','));
  list.remove_prefix(std::min(item.size() + 1, list.size()));
  return item;
}

/// llvm-spirv keeps the source's types in strings such as "kernel_arg_type.k.int*,float,".
void add_source_names(const Module& module, std::span<const Instruction> parameters,
                      abi::KernelSignature& signature) {
  const std::string types = fmt::format("kernel_arg_type.{}.", signature.name);
  const std::string qualifiers = fmt::format("kernel_arg_type_qual.{}.", signature.name);
  for (const Instruction& named : module.names()) {
    if (named.op == OpName && module.defines(named[0])) {
      const size_t index = &module.definition(named[0]) - parameters.data();
      if (index < parameters.size()) signature.arguments[index].name = named.string(1);
    }
    if (named.op != OpString) continue;
    std::string_view list = named.string(0);
    const bool has_types = list.starts_with(types);
    if (!has_types && !list.starts_with(qualifiers)) continue;
    list.remove_prefix(has_types ? types.size() : qualifiers.size());
    for (size_t i = 0; i < parameters.size() && !list.empty(); ++i) {
      abi::KernelArgument& argument = signature.arguments[i];
      const std::string_view item = take_item(list);
      const auto has = [&](std::string_view word) { return item.find(word) != std::string::npos; };
      if (has_types) {
        argument.type_name = item;
      } else {
        argument.is_const |= has("const");
        argument.is_restrict |= has("restrict");
        argument.is_volatile |= has("volatile");
      }
    }
  }
}

/// SPIR-V does not say whether the hint's integers are signed.
std::string vector_type_hint(uint32_t hint) {
  constexpr std::array kNames{"char", "short", "int", "long", "half", "float", "double"};
  require((hint & 0xffff) < kNames.size(), "its type is unknown");
  return fmt::format("vec_type_hint({}{})", kNames[hint & 0xffff],
                     hint >> 16 > 1 ? std::to_string(hint >> 16) : "");
}

/// Applies one execution mode, and returns the attribute that it stands for, if any.
std::string apply_mode(Context& context, const Instruction& in, abi::KernelSignature& signature) {
  using enum spv::ExecutionMode;
  const auto sizes = [&] {
    std::array<uint32_t, 3> size;
    for (uint32_t axis = 0; axis < 3; ++axis) {
      size[axis] = in.op == OpExecutionModeId ? context.constant(in[2 + axis]) : in[2 + axis];
    }
    return size;
  };
  const auto attribute = [](const char* name, const std::array<uint32_t, 3>& size) {
    return fmt::format("{}({},{},{})", name, size[0], size[1], size[2]);
  };
  switch (const auto mode = static_cast<spv::ExecutionMode>(in[1])) {
    case LocalSize:
    case LocalSizeId:
      return attribute("reqd_work_group_size", signature.required_local_size = sizes());
    case LocalSizeHint:
    case LocalSizeHintId: return attribute("work_group_size_hint", sizes());
    case VecTypeHint: return vector_type_hint(in[2]);
    case SubgroupSize:
      require(in[2] == 8 || in[2] == 16 || in[2] == 32, "a subgroup's size must be 8, 16 or 32");
      return fmt::format("intel_reqd_sub_group_size({})", signature.required_subgroup_size = in[2]);
    case ContractionOff:
      context.kernel->forbids_contraction = !context.kernel->options.relaxed_math;
      return {};
    default: fail("execution mode {} is not supported", name_of(mode));
  }
}

}  // namespace

std::span<const Instruction> parameters_of(const Module& module, Id function) {
  if (module.definition(function).op != OpFunction) fail("%{} is not a function", function);
  const auto rest = module.instructions().subspan(module.index_of(function) + 1);
  return {rest.begin(), std::ranges::find_if(rest, [](const Instruction& instruction) {
            return instruction.op != OpFunctionParameter;
          })};
}

abi::KernelSignature signature_of(Context& context, const EntryPoint& entry) {
  const Module& module = context.module;
  abi::KernelSignature signature{.name = std::string(entry.name),
                                 .static_local_bytes = context.shared_end};
  context.instruction = nullptr;
  const std::span<const Instruction> parameters = parameters_of(module, entry.function);
  require_within(parameters.size(), abi::argument::kKernelArgumentBytes, "arguments");
  uint32_t end = 0;
  for (const Instruction& parameter : parameters) {
    context.instruction = &parameter;
    abi::KernelArgument& argument =
        signature.arguments.emplace_back(argument_of(context.type(parameter.type)));
    // Arguments are read a dword at a time, so nothing needs more alignment than that.
    const uint32_t offset = align_up(end, std::bit_floor(std::clamp(argument.bytes, 1U, 4U)));
    require_within(uint64_t{offset} + argument.bytes, abi::argument::kKernelArgumentBytes,
                   "bytes of arguments");
    end = offset + argument.bytes;
    argument.offset = abi::argument::kKernelArguments + offset;
    const Decorations& decorations = module.decorations(parameter.result);
    argument.is_restrict = decorations.has(spv::FunctionParameterAttribute::NoAlias) &&
                           argument.kind != ArgumentKind::Value;
    argument.is_volatile = decorations.has(spv::Decoration::Volatile);
  }
  context.kernel->arguments_end = abi::argument::kKernelArguments + end;
  context.kernel->argument_count = parameters.size();
  add_source_names(module, parameters, signature);
  for (const Instruction& mode : module.execution_modes()) {
    context.instruction = &mode;
    if (mode[0] != entry.function) continue;
    const std::string attribute = apply_mode(context, mode, signature);
    if (!attribute.empty() && !signature.attributes.empty()) signature.attributes += ' ';
    signature.attributes += attribute;
  }
  return signature;
}

}  // namespace genvk::spirv
