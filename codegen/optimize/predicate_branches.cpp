// If-conversion: a short `if` with no construct inside becomes straight-line code under its flag.
// That saves the branches, and lets the scheduler start the loads of neighbouring `if`s together.
//
//     if f
//       shl %3, %1, 2                     shl %3, %1, 2
//       send %2, %3         becomes       (+f) send %2, %3
//     else
//       mov %2, 0                         (-f) mov %2, 0
//     endif
//
// Both arms now always run, even if no lane takes them. So whatever can be seen outside an arm gets
// the predicate: messages, and writes of values that have several definitions, such as the phi %2.
// A value with one definition is read only inside its own arm, so it can be computed for all lanes.
// If an instruction needs the predicate and cannot take it, the `if` keeps its branches.
#include <span>
#include <vector>

#include "codegen/optimize/passes.h"

namespace genvk::codegen {

namespace {

/// The maximum cost of both arms together, in simple instructions. That work is wasted when no lane
/// takes an arm. Starting a load early is worth more waste.
constexpr unsigned kMaxCost = 6;
constexpr unsigned kMaxCostWithLoad = 16;
constexpr unsigned kMathCost = 4;

/// Whether the instruction would do harm in a lane that does not take its arm.
bool needs_predicate(const Program& program, const Instruction& inst) {
  const Definition definition = program.value_of(inst.dst).definition;
  return inst.kind == Kind::Send || definition == Definition::Phi ||
         definition == Definition::Pieces;
}

bool can_flatten(const Program& program, const Instruction& inst) {
  if (inst.kind != Kind::Alu && inst.kind != Kind::Send) return inst.kind == Kind::Else;
  // A flag as a destination belongs to a ballot, whose result depends on the execution mask.
  if (program.value_of(inst.dst).is_flag) return false;
  // An unmasked instruction has no lanes of its own to predicate, an instruction has only one flag,
  // and the predicate of a `sel` chooses a source instead of disabling the lane.
  return !needs_predicate(program, inst) ||
         (!inst.lanes.no_mask && inst.flag == 0 && !inst.is(Opcode::Sel));
}

/// Predicates the arms, if that is possible and pays, and returns whether it did. `branch` runs
/// from an `if` to just before its `endif`.
bool flatten(const Program& program, std::span<Instruction> branch) {
  const Instruction& opening = branch.front();
  unsigned cost = 0;
  unsigned flags = 1;
  bool loads = false;
  for (const Instruction& inst : branch.subspan(1)) {
    if (!can_flatten(program, inst)) return false;
    cost += inst.kind == Kind::Else ? 0 : inst.is(Opcode::Math) ? kMathCost : 1;
    flags += inst.writes_flag();
    loads |= inst.kind == Kind::Send && inst.dst;
  }
  if (flags > flag_count(program.simd_width)) return false;
  if (cost > (loads ? kMaxCostWithLoad : kMaxCost)) return false;

  bool invert = opening.invert_predicate;
  for (Instruction& inst : branch.subspan(1)) {
    if (inst.kind == Kind::Else) invert = !invert;
    if (inst.kind == Kind::Else || !needs_predicate(program, inst)) continue;
    inst.predicated = true;
    inst.invert_predicate = invert;
    inst.flag = opening.flag;
  }
  return true;
}

}  // namespace

void predicate_branches(Program& program) {
  const std::span instructions(program.instructions);
  std::vector<bool> removed(instructions.size());
  // The index of the latest `if`, or past the end once any marker but its `else` has followed it.
  size_t begin = instructions.size();
  for (size_t i = 0; i < instructions.size(); ++i) {
    const Instruction& inst = instructions[i];
    if (!inst.is_marker() || inst.kind == Kind::Else) continue;
    if (inst.kind == Kind::EndIf && begin < i &&
        flatten(program, instructions.subspan(begin, i - begin))) {
      for (size_t at = begin; at <= i; ++at) removed[at] = instructions[at].is_marker();
    }
    begin = inst.kind == Kind::If ? i : instructions.size();
  }
  program.erase(removed);
}

}  // namespace genvk::codegen
