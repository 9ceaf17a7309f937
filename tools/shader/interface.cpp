#include "tools/shader/interface.h"

#include <fmt/format.h>
#include <spirv-tools/libspirv.h>

#include <map>
#include <optional>
#include <set>
#include <spirv/unified1/spirv.hpp11>

#include "tools/shader/clspv_reflection.h"

namespace genvk::tools {
namespace {

using spv::Op;

/// All that the module says about one id.
struct Definition {
  Op op = Op::OpNop;
  std::vector<uint32_t> words;
  std::string name;
  std::string first_member_name;
  std::map<spv::Decoration, uint32_t> decorations;
  size_t read_only_members = 0;
  std::set<uint32_t> uses;  ///< For a function: the ids that its instructions name.

  std::vector<uint32_t> size_mode;  ///< For a function: its LocalSize or LocalSizeId instruction.

  uint32_t word(size_t index) const { return index < words.size() ? words[index] : 0; }
  bool has(spv::Decoration decoration) const { return decorations.contains(decoration); }
};

class InterfaceReader {
 public:
  void add(const spv_parsed_instruction_t& inst);
  ShaderInterface finish();

 private:
  void add_annotation(const spv_parsed_instruction_t& inst);
  EntryPoint entry_point(const std::string& name, uint32_t function);
  ShaderResource resource(Definition& variable);
  std::array<LocalSize, 3> local_size(uint32_t function);
  std::vector<std::string> scalar_types(uint32_t type);

  ShaderInterface interface_;
  std::map<uint32_t, Definition> ids_;
  std::vector<std::pair<std::string, uint32_t>> entry_functions_;
  uint32_t function_ = 0;
};

std::string string_at(const spv_parsed_instruction_t& inst, size_t word) {
  return reinterpret_cast<const char*>(inst.words + word);
}

VkDescriptorType descriptor_type(const Definition& type, spv::StorageClass storage) {
  constexpr size_t kDimWord = 3;
  constexpr size_t kSampledWord = 7;
  switch (type.op) {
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
      return storage == spv::StorageClass::Uniform && !type.has(spv::Decoration::BufferBlock)
                 ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                 : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  }
}

void InterfaceReader::add(const spv_parsed_instruction_t& inst) {
  const auto op = static_cast<Op>(inst.opcode);
  if (op == Op::OpFunction) function_ = inst.result_id;
  if (op == Op::OpFunctionEnd) function_ = 0;
  if (function_ != 0) {
    for (uint16_t i = 0; i < inst.num_operands; ++i) {
      const spv_parsed_operand_t& operand = inst.operands[i];
      if (operand.type == SPV_OPERAND_TYPE_ID) {
        ids_[function_].uses.insert(inst.words[operand.offset]);
      }
    }
  } else if (inst.result_id != 0) {
    ids_[inst.result_id].op = op;
    ids_[inst.result_id].words.assign(inst.words, inst.words + inst.num_words);
  } else {
    add_annotation(inst);
  }
}

void InterfaceReader::add_annotation(const spv_parsed_instruction_t& inst) {
  const uint32_t* words = inst.words;
  switch (static_cast<Op>(inst.opcode)) {
    case Op::OpCapability: interface_.capabilities.push_back(words[1]); break;
    case Op::OpExtension: interface_.extensions.push_back(string_at(inst, 1)); break;
    case Op::OpName: ids_[words[1]].name = string_at(inst, 2); break;
    case Op::OpMemberName:
      if (words[2] == 0) ids_[words[1]].first_member_name = string_at(inst, 3);
      break;
    case Op::OpEntryPoint:
      if (static_cast<spv::ExecutionModel>(words[1]) == spv::ExecutionModel::GLCompute) {
        entry_functions_.emplace_back(string_at(inst, 3), words[2]);
      }
      break;
    case Op::OpExecutionMode:
    case Op::OpExecutionModeId:
      if (const auto mode = static_cast<spv::ExecutionMode>(words[2]);
          mode == spv::ExecutionMode::LocalSize || mode == spv::ExecutionMode::LocalSizeId) {
        ids_[words[1]].size_mode.assign(words, words + inst.num_words);
      }
      break;
    case Op::OpDecorate:
      ids_[words[1]].decorations[static_cast<spv::Decoration>(words[2])] =
          inst.num_words > 3 ? words[3] : 0;
      break;
    case Op::OpGroupDecorate:
      for (uint16_t i = 2; i < inst.num_words; ++i) {
        ids_[words[i]].decorations.merge(std::map(ids_[words[1]].decorations));
      }
      break;
    case Op::OpMemberDecorate:
      if (static_cast<spv::Decoration>(words[3]) == spv::Decoration::NonWritable) {
        ++ids_[words[1]].read_only_members;
      }
      break;
    default: break;
  }
}

/// The scalar types within a type, that of its last member first. Never empty.
std::vector<std::string> InterfaceReader::scalar_types(uint32_t type) {
  std::vector<std::string> names;
  std::set<uint32_t> seen;
  for (std::vector<uint32_t> pending{type}; !pending.empty();) {
    const Definition& definition = ids_[pending.back()];
    const bool is_new = seen.insert(pending.back()).second;
    pending.pop_back();
    if (!is_new) continue;
    const uint32_t bits = definition.word(2);
    switch (definition.op) {
      case Op::OpTypeBool: names.emplace_back("bool"); break;
      case Op::OpTypePointer: names.emplace_back("uint64"); break;
      case Op::OpTypeInt:
        names.push_back(fmt::format("{}int{}", definition.word(3) ? "" : "u", bits));
        break;
      case Op::OpTypeFloat:
        names.emplace_back(bits == 16 ? "float16" : bits == 32 ? "float" : "double");
        break;
      case Op::OpTypeStruct:
        pending.insert(pending.end(), definition.words.begin() + 2, definition.words.end());
        break;
      default: pending.push_back(definition.word(2));  // An array, a vector, a matrix or an image.
    }
  }
  if (names.empty()) names.emplace_back("uint32");
  return names;
}

std::array<LocalSize, 3> InterfaceReader::local_size(uint32_t function) {
  // A constant decorated as WorkgroupSize overrides the mode. Each has its sizes from word 3.
  std::vector<uint32_t> words = ids_[function].size_mode;
  bool has_literals = words.size() > 2 &&
                      static_cast<spv::ExecutionMode>(words[2]) == spv::ExecutionMode::LocalSize;
  for (auto& [id, definition] : ids_) {
    if (definition.has(spv::Decoration::BuiltIn) &&
        static_cast<spv::BuiltIn>(definition.decorations[spv::Decoration::BuiltIn]) ==
            spv::BuiltIn::WorkgroupSize) {
      words = definition.words;
      has_literals = false;
    }
  }
  std::array<LocalSize, 3> size;
  for (size_t axis = 0; axis < size.size() && 3 + axis < words.size(); ++axis) {
    if (has_literals) {
      size[axis].value = words[3 + axis];
      continue;
    }
    Definition& constant = ids_[words[3 + axis]];
    if (constant.op == Op::OpConstant || constant.op == Op::OpSpecConstant)
      size[axis].value = constant.word(3);
    if (constant.has(spv::Decoration::SpecId))
      size[axis].spec_id = constant.decorations[spv::Decoration::SpecId];
  }
  return size;
}

ShaderResource InterfaceReader::resource(Definition& variable) {
  ShaderResource resource{.set = variable.decorations[spv::Decoration::DescriptorSet],
                          .binding = variable.decorations[spv::Decoration::Binding]};
  uint32_t type_id = ids_[variable.word(1)].word(3);
  const Definition& pointee = ids_[type_id];
  if (pointee.op == Op::OpTypeArray || pointee.op == Op::OpTypeRuntimeArray) {
    const Definition& length = ids_[pointee.word(3)];
    if (length.op == Op::OpConstant) resource.count = length.word(3);
    type_id = pointee.word(2);
  }
  const Definition& type = ids_[type_id];
  resource.name = variable.name.empty() ? type.first_member_name : variable.name;
  resource.type = descriptor_type(type, static_cast<spv::StorageClass>(variable.word(3)));
  const std::vector<std::string> scalars = scalar_types(type_id);
  resource.scalar_type = scalars[0];
  resource.is_of_one_type = scalars.size() == 1;
  resource.is_read_only = variable.has(spv::Decoration::NonWritable) ||
                          resource.type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER ||
                          type.read_only_members + 2 == type.words.size();
  return resource;
}

EntryPoint InterfaceReader::entry_point(const std::string& name, uint32_t function) {
  std::set<uint32_t> used;
  for (std::vector<uint32_t> pending{function}; !pending.empty();) {
    const uint32_t id = pending.back();
    pending.pop_back();
    if (used.insert(id).second) {
      pending.insert(pending.end(), ids_[id].uses.begin(), ids_[id].uses.end());
    }
  }
  EntryPoint entry{.name = name, .local_size = local_size(function)};
  for (const uint32_t id : used) {
    Definition& variable = ids_[id];
    if (variable.op != Op::OpVariable) continue;
    if (variable.has(spv::Decoration::Binding)) entry.resources.push_back(resource(variable));
    if (static_cast<spv::StorageClass>(variable.word(3)) == spv::StorageClass::PushConstant) {
      entry.uses_push_constants = true;
    }
  }
  return entry;
}

ShaderInterface InterfaceReader::finish() {
  for (const auto& [name, function] : entry_functions_) {
    interface_.entry_points.push_back(entry_point(name, function));
  }
  for (auto& [id, definition] : ids_) {
    if (!definition.has(spv::Decoration::SpecId)) continue;
    interface_.spec_constants.push_back(
        {definition.decorations[spv::Decoration::SpecId], scalar_types(definition.word(1))[0]});
  }
  return interface_;
}

/// clspv names no variable, since kernels share them, but names each kernel's arguments.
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
  std::string choices;
  for (const EntryPoint& entry : entry_points) {
    if (entry.name == wanted) return entry;
    choices += (choices.empty() ? "" : ", ") + entry.name;
  }
  throw InputError(where, fmt::format("no entry point '{}'; the shader has {}", wanted, choices));
}

ShaderInterface read_interface(const Spirv& module, const Location& where) {
  const auto on_instruction = [](void* reader, const spv_parsed_instruction_t* inst) {
    static_cast<InterfaceReader*>(reader)->add(*inst);
    return SPV_SUCCESS;
  };
  InterfaceReader reader;
  spv_context context = spvContextCreate(SPV_ENV_UNIVERSAL_1_6);
  spv_diagnostic diagnostic = nullptr;
  const spv_result_t result = spvBinaryParse(context, &reader, module.data(), module.size(),
                                             nullptr, on_instruction, &diagnostic);
  const std::string error = diagnostic ? diagnostic->error : "";
  spvDiagnosticDestroy(diagnostic);
  spvContextDestroy(context);
  if (result != SPV_SUCCESS) throw InputError(where, "invalid SPIR-V: " + error);

  ShaderInterface interface = reader.finish();
  interface.spirv_minor = (module[1] >> 8) & 0xff;
  for (EntryPoint& entry : interface.entry_points) name_kernel_arguments(entry, module);
  return interface;
}

}  // namespace genvk::tools
