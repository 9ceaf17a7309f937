// A worklist search of the graph whose nodes are declarations and functions, and whose edges are
// the operands that hold ids. It starts at the entry point's function and interface. Each node is
// visited once, at its first use; visiting a function visits all of its instructions.
//
// For example, `%x = OpLoad %float %v` in the entry point marks %float and %v, and %v then marks
// its pointer type and its initializer.
//
// The search runs before any instruction is checked, so it ignores ids that are not defined. A
// literal that operands.cpp does not list could only mark too much, never too little.

#include "spirv_frontend/module/static_uses.h"

#include <algorithm>

#include "spirv_frontend/module/operands.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;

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
  const IdOperands ids(module_, instruction);
  for (uint32_t i = 0; i < instruction.size(); ++i) {
    if (ids.contains(i)) add_use(instruction[i]);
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
