// A worklist search of the graph whose nodes are declarations and functions, and whose edges are
// the operands that hold ids. It starts at the entry point's function and interface. Each node is
// visited once, at its first use; visiting a function visits all of its instructions.
//
// For example, `%x = OpLoad %float %v` in the entry point marks %float and %v, and %v then marks
// its pointer type and its initializer.
//
// The search runs before any instruction is checked, so it ignores ids that are not defined. It
// takes every operand for an id unless literals_of() says otherwise. A literal that is missing
// there could only mark too much, never too little.

#include "spirv_frontend/module/static_uses.h"

#include <algorithm>

namespace genvk::spirv {
namespace {

using enum spv::Op;

/// A range of operands, from `first` up to `end`, that name no value, type or function.
struct Literals {
  uint32_t first = 0;
  uint32_t end = ~0U;
};

/// The operands that the search skips. Some labels, and the scopes among memory operands, count as
/// literals too, since nothing is reached through them.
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
    case OpImageSampleProjExplicitLod:
    case OpImageFetch:
    case OpImageRead: return {2, 3};
    case OpImageSampleDrefExplicitLod:
    case OpImageSampleProjDrefExplicitLod:
    case OpImageGather:
    case OpImageDrefGather:
    case OpImageWrite: return {3, 4};
    default: break;
  }
  const bool has_group_operation = op >= OpGroupNonUniformIAdd && op <= OpGroupNonUniformLogicalXor;
  return has_group_operation ? Literals{1, 2} : Literals{0, 0};
}

/// Whether the vector constant `size`, before specialization, equals the function's LocalSize.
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

StaticUses::StaticUses(const Module& module, const EntryPoint& entry)
    : module_(module), usage_(module.instructions().size()) {
  add_use(entry.function);
  for (const Id variable : entry.interface) add_use(variable);
  for (const Instruction& mode : module.execution_modes()) {
    if (mode.op != OpExecutionModeId || mode[0] != entry.function) continue;
    for (const Id constant : mode.from(2)) add_use(constant);
  }
  drain_worklist();
  workgroup_size_ = find_workgroup_size(entry);
  add_use(workgroup_size_);
  drain_worklist();
}

/// Counts a use. At the first, a declaration or a function joins the worklist.
void StaticUses::add_use(Id id) {
  if (!module_.defines(id)) return;
  const uint32_t index = module_.index_of(id);
  Usage& usage = usage_[index];
  if (usage.count == 2 || usage.count++ == 1) return;
  if (index < module_.declarations().size() || module_.definition(id).op == OpFunction) {
    worklist_.push_back(index);
  }
}

void StaticUses::visit(uint32_t index) {
  const Instruction& instruction = module_.instructions()[index];
  usage_[index].is_used = true;
  decorations_.present |= module_.decorations(instruction.result).present;
  if (instruction.op == OpTypeStruct) {
    for (const MemberDecorations& member : module_.member_decorations(instruction.result)) {
      decorations_.present |= member.decorations.present;
    }
  }
  add_use(instruction.type);
  // OpSpecConstantOp holds another opcode, followed by the operands of that opcode.
  const bool has_inner_opcode = instruction.op == OpSpecConstantOp && instruction.size() != 0;
  const Literals literals =
      literals_of(has_inner_opcode ? static_cast<spv::Op>(instruction[0]) : instruction.op);
  const std::span<const uint32_t> operands = instruction.from(has_inner_opcode ? 1 : 0);
  for (uint32_t i = 0; i < operands.size(); ++i) {
    if (i < literals.first || i >= literals.end) add_use(operands[i]);
  }
}

void StaticUses::drain_worklist() {
  while (!worklist_.empty()) {
    uint32_t index = worklist_.back();
    worklist_.pop_back();
    const bool is_function = module_.instructions()[index].op == OpFunction;
    visit(index);
    while (is_function && module_.instructions()[index].op != OpFunctionEnd) visit(++index);
  }
}

/// The WorkgroupSize decoration applies to every entry point, even if no code reads the constant. A
/// linked module has one such constant from each source. The entry point's own is then the one that
/// it reads, or else the one that repeats its LocalSize, or else the last.
Id StaticUses::find_workgroup_size(const EntryPoint& entry) const {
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
  // Each comparison scans the execution modes, so a crafted module could make this loop quadratic.
  // A real one has no more such constants than entry points.
  constexpr size_t kMaxCompared = 1024;
  for (const Instruction* size : std::span(sizes).first(std::min(sizes.size(), kMaxCompared))) {
    if (agrees_with_local_size(module_, *size, entry.function)) return size->result;
  }
  return sizes.back()->result;
}

}  // namespace genvk::spirv
