// Reflects a SPIR-V module, which may be invalid or newer than our headers.
//
// An entry point needs descriptors only for the variables that it statically uses, and before
// SPIR-V 1.4 its OpEntryPoint does not list them. So one pass records the pointers and functions
// that each function refers to, and a search of that graph from the entry point finds its
// variables. For example, if main calls f, f loads from buffer a, and only an uncalled g loads from
// b, then main's one resource is a.
#include "amber/reflect/interface.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "amber/reflect/clspv_reflection.h"
#include "amber/reflect/definitions.h"
#include "support/text.h"

namespace genvk::amber {
namespace {

using spv::Decoration;
using spv::Op;

struct Function {
  /// The ids that the function refers to, which include its callees and its global variables.
  std::set<uint32_t> uses;
  std::optional<SpirvInstruction> size_mode;  ///< Its LocalSize or LocalSizeId execution mode.
};

class InterfaceReader {
 public:
  InterfaceReader(const Spirv& module, const Location& where) : ids_(module, where) {}

  ShaderInterface read() &&;

 private:
  void add_declaration(SpirvInstruction instruction);
  void add_use(Function& function, SpirvInstruction instruction);
  EntryPoint entry_point(const std::string& name, uint32_t function);
  ShaderResource resource(uint32_t id);
  std::array<LocalSize, 3> local_size(uint32_t function);
  std::vector<std::string> scalar_types(uint32_t type) const;

  const Definitions ids_;
  ShaderInterface interface_;
  std::map<uint32_t, Function> functions_;
  std::vector<std::pair<std::string, uint32_t>> entry_functions_;
  /// For each variable, the largest constant that it is indexed with.
  std::map<uint32_t, uint32_t> largest_indices_;
};

/// Returns the descriptor type that a variable of this type and storage class needs.
VkDescriptorType descriptor_type(const Definition& type, spv::StorageClass storage) {
  constexpr size_t kDimWord = 3;
  constexpr size_t kSampledWord = 7;
  switch (type.op()) {
    case Op::OpTypeSampler: return VK_DESCRIPTOR_TYPE_SAMPLER;
    case Op::OpTypeSampledImage: return VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    case Op::OpTypeImage: {
      const bool is_storage = type.word(kSampledWord) == 2;
      if (static_cast<spv::Dim>(type.word(kDimWord)) == spv::Dim::Buffer) {
        return is_storage ? VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER
                          : VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER;
      }
      return is_storage ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE : VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
    }
    default:
      return storage == spv::StorageClass::Uniform && !type.has(Decoration::BufferBlock)
                 ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                 : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  }
}

/// Returns the operands that can name a function, a resource variable or the push constant
/// variable. It may return other words too, which the caller ignores.
std::span<const uint32_t> pointer_operands(SpirvInstruction instruction) {
  const auto words = [&](size_t first, size_t count) {
    return instruction.from(first).first(std::min(count, instruction.from(first).size()));
  };
  switch (instruction.op()) {
    case Op::OpStore:
    case Op::OpCopyMemory:
    case Op::OpReturnValue: return words(1, 2);
    case Op::OpLoad:
    case Op::OpArrayLength:
    case Op::OpAccessChain:
    case Op::OpInBoundsAccessChain:
    case Op::OpPtrAccessChain:
    case Op::OpImageTexelPointer:
    case Op::OpCopyObject: return words(3, 1);
    case Op::OpFunctionCall:
    case Op::OpSelect:
    case Op::OpPhi:
    case Op::OpPtrEqual:
    case Op::OpPtrNotEqual:
    case Op::OpPtrDiff: return instruction.from(3);
    case Op::OpVariable: return instruction.from(4);
    default: return {};
  }
}

void InterfaceReader::add_use(Function& function, SpirvInstruction instruction) {
  for (const uint32_t id : pointer_operands(instruction)) function.uses.insert(id);
  if (instruction.op() != Op::OpAccessChain && instruction.op() != Op::OpInBoundsAccessChain)
    return;
  const Definition& index = ids_[instruction.word(4)];
  if (index.op() != Op::OpConstant || ids_[instruction.word(3)].op() != Op::OpVariable) return;
  uint32_t& largest = largest_indices_[instruction.word(3)];
  largest = std::max(largest, index.word(3));
}

void InterfaceReader::add_declaration(SpirvInstruction instruction) {
  switch (instruction.op()) {
    case Op::OpCapability: interface_.capabilities.push_back(instruction.word(1)); break;
    case Op::OpExtension: interface_.extensions.push_back(instruction.string(1)); break;
    case Op::OpExtInstImport: interface_.instruction_sets.push_back(instruction.string(2)); break;
    case Op::OpEntryPoint:
      if (static_cast<spv::ExecutionModel>(instruction.word(1)) == spv::ExecutionModel::GLCompute)
        entry_functions_.emplace_back(instruction.string(3), instruction.word(2));
      break;
    case Op::OpExecutionMode:
    case Op::OpExecutionModeId:
      interface_.execution_modes.push_back(instruction.word(2));
      if (const auto mode = static_cast<spv::ExecutionMode>(instruction.word(2));
          mode == spv::ExecutionMode::LocalSize || mode == spv::ExecutionMode::LocalSizeId) {
        functions_[instruction.word(1)].size_mode = instruction;
      }
      break;
    default: break;
  }
}

/// Returns the distinct scalar types within a type, starting with that of its last member. Never
/// empty.
std::vector<std::string> InterfaceReader::scalar_types(uint32_t type) const {
  std::vector<std::string> names;
  std::set<uint32_t> seen;
  for (std::vector<uint32_t> pending{type}; !pending.empty();) {
    const Definition& definition = ids_[pending.back()];
    const bool is_new = seen.insert(pending.back()).second;
    pending.pop_back();
    if (!is_new) continue;
    if (const std::string name = definition.scalar_type(); !name.empty()) {
      names.push_back(name);
    } else if (definition.op() == Op::OpTypeStruct) {
      for (const uint32_t member : definition.from(2)) pending.push_back(member);
    } else {
      pending.push_back(definition.word(2));  // An array, a vector, a matrix or an image.
    }
  }
  if (names.empty()) names.emplace_back("uint32");
  return names;
}

std::array<LocalSize, 3> InterfaceReader::local_size(uint32_t function) {
  // A constant that is decorated as WorkgroupSize overrides the execution mode. In either
  // instruction, the three sizes start at word 3.
  std::optional<SpirvInstruction> source = functions_[function].size_mode;
  bool has_literals =
      source && static_cast<spv::ExecutionMode>(source->word(2)) == spv::ExecutionMode::LocalSize;
  for (const auto& [id, definition] : ids_.all()) {
    if (static_cast<spv::BuiltIn>(definition.value_of(Decoration::BuiltIn)) ==
        spv::BuiltIn::WorkgroupSize) {
      source = SpirvInstruction{definition.words};
      has_literals = false;
    }
  }
  std::array<LocalSize, 3> size;
  for (size_t axis = 0; source && axis < std::min(size.size(), source->from(3).size()); ++axis) {
    if (has_literals) {
      size[axis].value = source->word(3 + axis);
      continue;
    }
    const Definition& constant = ids_[source->word(3 + axis)];
    if (constant.op() == Op::OpConstant || constant.op() == Op::OpSpecConstant)
      size[axis].value = constant.word(3);
    if (constant.has(Decoration::SpecId))
      size[axis].spec_id = constant.value_of(Decoration::SpecId);
  }
  return size;
}

ShaderResource InterfaceReader::resource(uint32_t id) {
  const Definition& variable = ids_[id];
  ShaderResource resource{.variable = id,
                          .set = variable.value_of(Decoration::DescriptorSet),
                          .binding = variable.value_of(Decoration::Binding)};
  uint32_t type_id = ids_.type_in(id);
  if (const Definition& pointee = ids_[type_id]; pointee.is_array()) {
    const Definition& length = ids_[pointee.word(3)];
    resource.is_array = true;
    resource.is_unsized = length.op() != Op::OpConstant;
    resource.count = resource.is_unsized ? 1 : length.word(3);
    resource.largest_index = largest_indices_[id];
    type_id = pointee.word(2);
  }
  const Definition& type = ids_[type_id];
  resource.name = variable.name.empty() ? type.member(0).name : variable.name;
  resource.block_name = type.name;
  resource.type = descriptor_type(type, static_cast<spv::StorageClass>(variable.word(3)));
  const std::vector<std::string> scalars = scalar_types(type_id);
  resource.scalar_type = scalars[0];
  resource.is_homogeneous = scalars.size() == 1;
  const size_t read_only_members = std::ranges::count_if(
      type.members, [](const auto& each) { return each.second.has(Decoration::NonWritable); });
  // GLSL's `readonly` decorates every member. An OpTypeStruct has two words before its members.
  resource.is_read_only = variable.has(Decoration::NonWritable) ||
                          resource.type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER ||
                          read_only_members + 2 == type.words.size();
  return resource;
}

EntryPoint InterfaceReader::entry_point(const std::string& name, uint32_t function) {
  std::set<uint32_t> used;
  for (std::vector<uint32_t> pending{function}; !pending.empty();) {
    const uint32_t id = pending.back();
    pending.pop_back();
    if (used.insert(id).second && functions_.contains(id))
      pending.insert(pending.end(), functions_[id].uses.begin(), functions_[id].uses.end());
  }
  EntryPoint entry{.name = name, .local_size = local_size(function)};
  for (const uint32_t id : used) {
    const Definition& variable = ids_[id];
    if (variable.op() != Op::OpVariable) continue;
    if (variable.has(Decoration::Binding)) entry.resources.push_back(resource(id));
    if (static_cast<spv::StorageClass>(variable.word(3)) == spv::StorageClass::PushConstant)
      entry.push_constants = id;
  }
  return entry;
}

ShaderInterface InterfaceReader::read() && {
  Function* function = nullptr;
  for (const SpirvInstruction each : ids_.instructions()) {
    if (each.op() == Op::OpFunction) function = &functions_[each.word(2)];
    if (function) {
      add_use(*function, each);
    } else {
      add_declaration(each);
    }
  }
  for (const auto& [name, id] : entry_functions_)
    interface_.entry_points.push_back(entry_point(name, id));
  for (const auto& [id, definition] : ids_.all()) {
    if (!definition.has(Decoration::SpecId)) continue;
    interface_.spec_constants.push_back(
        {definition.value_of(Decoration::SpecId), scalar_types(definition.word(1))[0]});
  }
  return std::move(interface_);
}

/// Names the resources after the OpenCL kernel's arguments. clspv names no variable, because the
/// kernels of a module share variables.
void name_kernel_arguments(EntryPoint& entry, const Spirv& module) {
  for (const KernelArgument& argument : read_kernel_arguments(module, entry.name)) {
    for (ShaderResource& resource : entry.resources) {
      if (argument.slot == std::pair(resource.set, resource.binding)) resource.name = argument.name;
    }
  }
}

}  // namespace

const EntryPoint& ShaderInterface::entry_point(const std::string& name,
                                               const Location& where) const {
  if (name.empty() && entry_points.size() == 1) return entry_points[0];
  if (entry_points.empty()) throw InputError(where, "the shader has no compute entry point");
  const std::string wanted = name.empty() ? "main" : name;
  if (const EntryPoint* entry = find_named(entry_points, wanted)) return *entry;
  throw InputError(where, fmt::format("no entry point '{}'; the shader has {}", wanted,
                                      join_names(entry_points)));
}

const SpecConstant* ShaderInterface::find_spec_constant(uint32_t id) const {
  const auto found = std::ranges::find(spec_constants, id, &SpecConstant::id);
  return found == spec_constants.end() ? nullptr : &*found;
}

ShaderInterface read_interface(const Spirv& module, const Location& where) {
  ShaderInterface interface = InterfaceReader(module, where).read();
  interface.spirv_minor = (module[1] >> 8) & 0xff;
  for (EntryPoint& entry : interface.entry_points) name_kernel_arguments(entry, module);
  return interface;
}

}  // namespace genvk::amber
