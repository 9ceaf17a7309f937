// A worklist search from an entry point along every operand that is an id.

#include "spirv_frontend/reach.h"

#include <algorithm>

namespace genvk::spirv {
namespace {

using enum spv::Op;

/// The operands from `first` up to `end`, which name no value, type or function.
struct Literals {
  uint32_t first = 0;
  uint32_t end = ~0U;
};

/// Labels and the scopes among memory operands count as literals: nothing is reached through them.
Literals literals_of(spv::Op op) {
  switch (op) {
    case OpExtInstImport:
    case OpTypeInt:
    case OpTypeFloat:
    case OpConstant:
    case OpSpecConstant:
    case OpSelectionMerge:
    case OpLoopMerge: return {0};
    case OpTypeVector:
    case OpTypeMatrix:
    case OpTypeImage:
    case OpLoad:
    case OpArrayLength:
    case OpCompositeExtract:
    case OpBranchConditional:
    case OpSwitch: return {1};
    case OpStore:
    case OpCopyMemory:
    case OpCompositeInsert:
    case OpVectorShuffle:
    case OpSDot:
    case OpUDot:
    case OpSUDot: return {2};
    case OpSDotAccSat:
    case OpUDotAccSat:
    case OpSUDotAccSat: return {3};
    case OpTypePointer:
    case OpVariable:
    case OpFunction: return {0, 1};
    case OpExtInst:
    case OpGroupNonUniformBallotBitCount: return {1, 2};
    case OpImageSampleExplicitLod:
    case OpImageFetch:
    case OpImageRead: return {2, 3};
    case OpImageSampleDrefExplicitLod:
    case OpImageSampleProjDrefExplicitLod:
    case OpImageGather:
    case OpImageDrefGather:
    case OpImageWrite: return {3, 4};
    case OpImageSampleProjExplicitLod: return {2, 3};
    default: break;
  }
  const bool has_group_operation = op >= OpGroupNonUniformIAdd && op <= OpGroupNonUniformLogicalXor;
  return has_group_operation ? Literals{1, 2} : Literals{0, 0};
}

/// Whether a vector constant is, before specialization, what the entry point's LocalSize says.
bool agrees_with_local_size(const Module& module, const Instruction& size, Id function) {
  const auto literal_of = [&](Id id) {
    const Instruction& constant = module.definition(id);
    return constant.op == OpConstant || constant.op == OpSpecConstant ? constant[0] : 0;
  };
  return std::ranges::any_of(module.execution_modes(), [&](const Instruction& mode) {
    return mode[0] == function && mode[1] == static_cast<uint32_t>(spv::ExecutionMode::LocalSize) &&
           std::ranges::equal(mode.from(2), size.operands, {}, {}, literal_of);
  });
}

}  // namespace

Reach::Reach(const Module& module, const EntryPoint& entry)
    : module_(module), notes_(module.instructions().size()) {
  add(entry.function);
  for (const Id variable : entry.interface) add(variable);
  for (const Instruction& mode : module.execution_modes()) {
    if (mode.op != OpExecutionModeId || mode[0] != entry.function) continue;
    for (const Id constant : mode.from(2)) add(constant);
  }
  visit_pending();
  workgroup_size_ = find_workgroup_size(entry);
  add(workgroup_size_);
  visit_pending();
}

void Reach::add(Id id) {
  if (!module_.defines(id)) return;
  const uint32_t index = module_.index_of(id);
  Note& note = notes_[index];
  if (note.uses == 2 || note.uses++ == 1) return;
  if (index < module_.declarations().size() || module_.definition(id).op == OpFunction) {
    pending_.push_back(index);
  }
}

void Reach::visit(uint32_t index) {
  const Instruction& instruction = module_.instructions()[index];
  notes_[index].is_reached = true;
  decorations_.present |= module_.decorations(instruction.result).present;
  if (instruction.op == OpTypeStruct) {
    for (const MemberDecorations& member : module_.member_decorations(instruction.result)) {
      decorations_.present |= member.decorations.present;
    }
  }
  add(instruction.type);
  const bool wraps = instruction.op == OpSpecConstantOp && instruction.size() != 0;
  const Literals literals =
      literals_of(wraps ? static_cast<spv::Op>(instruction[0]) : instruction.op);
  const std::span<const uint32_t> operands = instruction.from(wraps ? 1 : 0);
  for (uint32_t i = 0; i < operands.size(); ++i) {
    if (i < literals.first || i >= literals.end) add(operands[i]);
  }
}

void Reach::visit_pending() {
  while (!pending_.empty()) {
    uint32_t index = pending_.back();
    pending_.pop_back();
    const bool is_function = module_.instructions()[index].op == OpFunction;
    visit(index);
    while (is_function && module_.instructions()[index].op != OpFunctionEnd) visit(++index);
  }
}

/// The decoration holds for every entry point, even where no code reads the constant. Linked
/// modules have one from each source, and then the entry point's own is the one that it reads, or
/// else the one that repeats its LocalSize.
Id Reach::find_workgroup_size(const EntryPoint& entry) const {
  std::vector<const Instruction*> sizes;
  for (const Instruction& instruction : module_.declarations()) {
    const Decorations& decorations = module_.decorations(instruction.result);
    if (instruction.op == OpVariable || !decorations.has(spv::Decoration::BuiltIn) ||
        decorations.built_in != static_cast<uint32_t>(spv::BuiltIn::WorkgroupSize)) {
      continue;
    }
    if (contains(instruction)) return instruction.result;
    sizes.push_back(&instruction);
  }
  if (sizes.empty()) return 0;
  // No module has more of them than entry points, unless it is made to slow the search down.
  constexpr size_t kMostCompared = 1024;
  for (const Instruction* size : std::span(sizes).first(std::min(sizes.size(), kMostCompared))) {
    if (agrees_with_local_size(module_, *size, entry.function)) return size->result;
  }
  return sizes.back()->result;
}

}  // namespace genvk::spirv
