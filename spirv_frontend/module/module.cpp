// The parser of SPIR-V's binary form. It makes one pass over the words.

#include "spirv_frontend/module/module.h"

#include <algorithm>
#include <utility>

#include "gen_ir/core/shader.h"
#include "spirv_frontend/grammar/limits.h"
#include "spirv_frontend/module/operands.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;

constexpr uint32_t kHeaderWords = 5;
constexpr uint32_t kOldestVersion = 0x00010000;
constexpr uint32_t kNewestVersion = 0x00010600;

/// The decorations whose operand is kept, each with the field that holds it.
constexpr std::pair<spv::Decoration, uint32_t Decorations::*> kValuedDecorations[] = {
    {spv::Decoration::SpecId, &Decorations::spec_id},
    {spv::Decoration::DescriptorSet, &Decorations::set},
    {spv::Decoration::Binding, &Decorations::binding},
    {spv::Decoration::BuiltIn, &Decorations::built_in},
    {spv::Decoration::Offset, &Decorations::offset},
    {spv::Decoration::ArrayStride, &Decorations::array_stride},
    {spv::Decoration::MatrixStride, &Decorations::matrix_stride},
    {spv::Decoration::FPRoundingMode, &Decorations::rounding_mode},
    {spv::Decoration::FPFastMathMode, &Decorations::fast_math_mode},
    {spv::Decoration::Alignment, &Decorations::alignment},
};

bool is_opencl(uint32_t language) {
  using enum spv::SourceLanguage;
  const auto source = static_cast<spv::SourceLanguage>(language);
  return source == OpenCL_C || source == OpenCL_CPP || source == CPP_for_OpenCL;
}

}  // namespace

void Decorations::add(std::span<const uint32_t> decoration_and_value) {
  const Instruction words{.operands = decoration_and_value};
  if (words[0] >= 64) return;
  present |= uint64_t{1} << words[0];
  if (words[0] == static_cast<uint32_t>(spv::Decoration::FuncParamAttr) && words[1] < 32) {
    parameter_attributes |= 1U << words[1];
  }
  for (const auto& [decoration, field] : kValuedDecorations) {
    if (words[0] == static_cast<uint32_t>(decoration)) this->*field = words[1];
  }
}

void Decorations::add(const Decorations& other) {
  present |= other.present;
  parameter_attributes |= other.parameter_attributes;
  for (const auto& [decoration, field] : kValuedDecorations) {
    if (other.has(decoration)) this->*field = other.*field;
  }
}

Module::Module(std::span<const uint32_t> words) {
  read_header(words);
  instructions_.reserve(std::min<size_t>(words.size() / 4, limit::kInstructions));
  for (std::span<const uint32_t> rest = words.subspan(kHeaderWords); !rest.empty();) {
    const size_t start = words.size() - rest.size();
    try {
      add(take_instruction(rest));
    } catch (const ir::CompileError& error) {
      const auto op = static_cast<spv::Op>(words[start] & spv::OpCodeMask);
      fail("{} at word {}: {}", name_of(op), start, error.what());
    }
  }
  require(!in_function_, "the last function has no OpFunctionEnd");
  require(has_memory_model_, "the module has no OpMemoryModel");
  std::ranges::stable_sort(member_decorations_, {}, &MemberDecorations::structure);
}

std::span<const MemberDecorations> Module::member_decorations(Id structure) const {
  return std::ranges::equal_range(member_decorations_, structure, {},
                                  &MemberDecorations::structure);
}

void Module::read_header(std::span<const uint32_t> words) {
  require_within(words.size_bytes(), limit::kModuleBytes, "bytes in a module");
  require(words.size() >= kHeaderWords, "not SPIR-V: it is shorter than the header");
  require(words[0] == spv::MagicNumber, "not SPIR-V: the magic number is wrong");
  version_ = words[1];
  if (version_ < kOldestVersion || version_ > kNewestVersion) {
    fail("SPIR-V {}.{} is not supported", version_ >> 16, (version_ >> 8) & 0xff);
  }
  require_within(words[3], limit::kIdBound, "ids");
  ids_.resize(words[3]);
}

/// Records module-level information and decorations, and appends every other instruction.
void Module::add(const Instruction& instruction) {
  switch (instruction.op) {
    case OpNop:
    case OpSourceContinued:
    case OpSourceExtension:
    case OpMemberName:
    case OpDecorationGroup:
    case OpDecorateId:
    case OpDecorateString:
    case OpMemberDecorateString:
    case OpModuleProcessed: return;
    case OpName:
    case OpString:
      if (opencl_memory_model_) names_.push_back(instruction);
      return;
    // An extension takes effect only through the capabilities and instructions that it adds. Its
    // name is kept for error messages.
    case OpExtension: extensions_.push_back(instruction.string(0)); return;
    case OpSource: from_opencl_ = from_opencl_ || is_opencl(instruction[0]); return;
    case OpLine: line_ = instruction[1]; return;
    case OpNoLine: line_ = 0; return;
    case OpCapability:
      capabilities_.push_back(static_cast<spv::Capability>(instruction[0]));
      return;
    case OpMemoryModel:
      has_memory_model_ = true;
      vulkan_memory_model_ = instruction[1] == static_cast<uint32_t>(spv::MemoryModel::Vulkan);
      opencl_memory_model_ = instruction[1] == static_cast<uint32_t>(spv::MemoryModel::OpenCL);
      addressing_model_ = static_cast<spv::AddressingModel>(instruction[0]);
      return;
    case OpEntryPoint: {
      const std::string_view name = instruction.string(2);
      entry_points_.push_back({static_cast<spv::ExecutionModel>(instruction[0]), instruction[1],
                               name, instruction.from(3 + name.size() / 4)});
      return;
    }
    case OpExecutionMode:
    case OpExecutionModeId: execution_modes_.push_back(instruction); return;
    case OpDecorate:
      decorations_to_edit(instruction[0]).add(instruction.from(1));
      if (instruction[1] == static_cast<uint32_t>(spv::Decoration::LinkageAttributes)) {
        names_.push_back(instruction);
      }
      return;
    case OpMemberDecorate:
      member_to_edit(instruction[0], instruction[1]).add(instruction.from(2));
      return;
    case OpGroupDecorate: {
      const Decorations group = decorations(instruction[0]);
      for (const Id target : instruction.from(1)) decorations_to_edit(target).add(group);
      return;
    }
    case OpGroupMemberDecorate:
      for (uint32_t i = 1; i < instruction.size(); i += 2) {
        member_to_edit(instruction[i], instruction[i + 1]).add(decorations(instruction[0]));
      }
      return;
    default:
      if (!is_non_semantic(instruction)) append(instruction);
  }
}

void Module::append(const Instruction& instruction) {
  require_within(instructions_.size() + 1, limit::kInstructions, "instructions in a module");
  if (instruction.op == OpFunction || instruction.op == OpFunctionEnd) {
    require(in_function_ == (instruction.op == OpFunctionEnd), "functions do not pair up");
    in_function_ = !in_function_;
  } else if (!in_function_) {
    require(declarations_ == instructions_.size(), "it lies between functions");
    ++declarations_;
  }
  if (const Id id = instruction.result; id != 0) {
    if (id >= ids_.size()) fail("%{} is not below the id bound", id);
    if (defines(id)) fail("%{} is defined twice", id);
    ids_[id].index = instructions_.size();
  }
  instructions_.emplace_back(instruction).line = line_;
  if (instruction.op == OpFunctionEnd) line_ = 0;
}

bool Module::is_non_semantic(const Instruction& instruction) const {
  if (instruction.op != OpExtInst) return false;
  const Instruction& import = definition(instruction[0]);
  require(import.op == OpExtInstImport, "its set is not an OpExtInstImport");
  const std::string_view name(reinterpret_cast<const char*>(import.operands.data()),
                              import.operands.size_bytes());
  return name.starts_with("NonSemantic.") || name.starts_with("OpenCL.DebugInfo.100") ||
         name.starts_with("DebugInfo");
}

Decorations& Module::decorations_to_edit(Id id) {
  if (id >= ids_.size()) fail("%{} is not below the id bound", id);
  if (ids_[id].decorations == 0) {
    require_within(decorations_.size(), limit::kInstructions, "decorated ids");
    ids_[id].decorations = decorations_.size();
    decorations_.emplace_back();
  }
  return decorations_[ids_[id].decorations];
}

Decorations& Module::member_to_edit(Id structure, uint32_t member) {
  require_within(member_decorations_.size(), limit::kInstructions, "member decorations");
  return member_decorations_.emplace_back(MemberDecorations{structure, member}).decorations;
}

}  // namespace genvk::spirv
