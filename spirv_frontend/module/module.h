// A parsed SPIR-V module: its instructions, indexed by id, and its decorations.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "spirv_frontend/module/instruction.h"

namespace genvk::spirv {

/// The decorations of one id, or of one member of a struct.
struct Decorations {
  /// Bit n is set if decoration number n is present. All that affect code are numbered below 64.
  /// The fields below hold the operands of the decorations that have one.
  uint64_t present = 0;
  uint32_t spec_id = 0;
  uint32_t set = 0;
  uint32_t binding = 0;
  uint32_t built_in = 0;
  uint32_t offset = 0;
  uint32_t array_stride = 0;
  uint32_t matrix_stride = 0;
  uint32_t rounding_mode = 0;
  uint32_t fast_math_mode = 0;
  uint32_t alignment = 0;
  /// Bit n is set if the id has the FuncParamAttr number n.
  uint32_t parameter_attributes = 0;

  bool has(spv::Decoration decoration) const {
    return ((present >> static_cast<uint32_t>(decoration)) & 1) != 0;
  }
  bool has(spv::FunctionParameterAttribute attribute) const {
    return ((parameter_attributes >> static_cast<uint32_t>(attribute)) & 1) != 0;
  }
  /// Takes the last operands of an OpDecorate or OpMemberDecorate.
  void add(std::span<const uint32_t> decoration_and_value);
  void add(const Decorations& other);
};

struct MemberDecorations {
  Id structure = 0;
  uint32_t member = 0;
  Decorations decorations;
};

struct EntryPoint {
  spv::ExecutionModel model{};
  Id function = 0;
  std::string_view name;
  std::span<const Id> interface;
};

/// Parsing checks the lengths of instructions and that each id is defined once. It drops debug and
/// non-semantic instructions, and leaves the meaning of the others to their handlers.
class Module {
 public:
  /// The words must outlive the module.
  explicit Module(std::span<const uint32_t> words);

  /// The header's version word, such as 0x00010300 for SPIR-V 1.3.
  uint32_t version() const { return version_; }
  bool uses_vulkan_memory_model() const { return vulkan_memory_model_; }
  /// Whether the module has OpenCL's memory model, and so may have Kernel entry points.
  bool is_kernel_module() const { return opencl_memory_model_; }
  spv::AddressingModel addressing_model() const { return addressing_model_; }
  /// The OpDecorate of each LinkageAttributes, and in a Kernel module each OpName and OpString.
  std::span<const Instruction> names() const { return names_; }
  /// Whether OpSource names one of OpenCL's languages.
  bool comes_from_opencl() const { return from_opencl_; }
  std::span<const spv::Capability> capabilities() const { return capabilities_; }
  std::span<const std::string_view> extensions() const { return extensions_; }
  std::span<const EntryPoint> entry_points() const { return entry_points_; }
  std::span<const Instruction> execution_modes() const { return execution_modes_; }

  /// The declarations (types, constants and global variables), followed by the functions.
  std::span<const Instruction> instructions() const { return instructions_; }
  std::span<const Instruction> declarations() const { return instructions().first(declarations_); }

  /// The index in instructions() of the id's definition. Refuses an undefined id.
  uint32_t index_of(Id id) const {
    if (id >= ids_.size() || ids_[id].index == kUndefined) fail("%{} is not defined", id);
    return ids_[id].index;
  }
  const Instruction& definition(Id id) const { return instructions_[index_of(id)]; }
  bool defines(Id id) const { return id < ids_.size() && ids_[id].index != kUndefined; }

  const Decorations& decorations(Id id) const {
    return decorations_[id < ids_.size() ? ids_[id].decorations : 0];
  }
  /// One entry for each decorating instruction, so a member may have several.
  std::span<const MemberDecorations> member_decorations(Id structure) const;

 private:
  static constexpr uint32_t kUndefined = ~0U;

  /// Indices in `instructions_` and `decorations_`.
  struct IdInfo {
    uint32_t index = kUndefined;
    uint32_t decorations = 0;
  };

  void read_header(std::span<const uint32_t> words);
  void add(const Instruction& instruction);
  void append(const Instruction& instruction);
  bool is_non_semantic(const Instruction& instruction) const;
  Decorations& decorations_to_edit(Id id);
  Decorations& member_to_edit(Id structure, uint32_t member);

  uint32_t version_ = 0;
  bool has_memory_model_ = false;
  bool vulkan_memory_model_ = false;
  bool opencl_memory_model_ = false;
  spv::AddressingModel addressing_model_{};
  bool in_function_ = false;
  bool from_opencl_ = false;
  /// The line of the OpLine that is in effect while parsing.
  uint32_t line_ = 0;
  /// The number of instructions before the first function.
  uint32_t declarations_ = 0;
  std::vector<spv::Capability> capabilities_;
  std::vector<std::string_view> extensions_;
  std::vector<EntryPoint> entry_points_;
  std::vector<Instruction> execution_modes_;
  std::vector<Instruction> names_;
  std::vector<Instruction> instructions_;
  std::vector<IdInfo> ids_;
  /// Entry 0 is empty, and is shared by all undecorated ids.
  std::vector<Decorations> decorations_{1};
  /// Sorted by the id of the struct.
  std::vector<MemberDecorations> member_decorations_;
};

/// Refuses a module that declares a capability which capabilities.cpp does not list.
void check_capabilities(const Module& module);

}  // namespace genvk::spirv
