#include "gen_ir/analysis/uniformity.h"

#include "gen_ir/op_info.h"

namespace genvk::ir {

namespace {

bool varies_in_thread(const Instruction& instruction) {
  const bool clustered = instruction.op == Op::Reduce && cluster_size(instruction.immediate) != 0;
  return has(instruction.op, kVarying) || clustered;
}

/// Threads read one place at different times. Only a volatile read may race with a write, but
/// programs also poll a plain flag in a buffer, to leave early once any invocation has set it.
bool varies_in_workgroup(const Instruction& instruction) {
  const Op op = instruction.op;
  if (op == Op::SubgroupId || op == Op::ThreadSlot || (instruction.flags & kVolatile) != 0)
    return true;
  if (op == Op::LoadBuffer || op == Op::LoadGlobal)
    return (instruction.flags & (kReadOnly | kNonWritable | kUnwritten)) == 0;
  return has(op, kVarying | kConvergent) && op != Op::LoadImage && op != Op::Sample;
}

}  // namespace

// Everything starts out uniform, and variation spreads along the def-use chains from its sources.
Uniformity::Uniformity(const Function& function, Across across)
    : function_(function), structure_(function), varying_(function.value_bound()) {
  worklist_.reserve(function.size());
  for (Value value : function) {
    const Instruction& instruction = function[value];
    if (across == Across::Thread ? varies_in_thread(instruction) : varies_in_workgroup(instruction))
      mark(value);
  }
  while (!worklist_.empty()) {
    const Value value = worklist_.back();
    worklist_.pop_back();
    spread(value);
  }

  std::vector<Value> branches;
  for (Value value : function) {
    if (function.op(value) == Op::If) branches.push_back(value);
    if (function.op(value) != Op::Else) continue;
    varying_[value.index] = varying_[branches.back().index];
    branches.pop_back();
  }
}

bool Uniformity::escapes_divergent_loop(Value value, Value user) const {
  for (Value loop = structure_.loop_of(value); loop && !structure_.contains(loop, user);
       loop = structure_.loop_of(loop)) {
    if (!is_uniform(loop)) return true;
  }
  return false;
}

void Uniformity::mark(Value value) {
  if (varying_[value.index] != 0) return;
  varying_[value.index] = 1;
  worklist_.push_back(value);
}

void Uniformity::mark_user(Use use) {
  const Op op = function_.op(use.user);
  const bool gathers =
      op == Op::Ballot || op == Op::Reduce || (op == Op::Shuffle && use.index == 0);
  if (!gathers) mark(use.user);
}

void Uniformity::mark_join(Value opening) {
  const Value closing = structure_.partner(opening);
  varying_[closing.index] = 1;
  for (Value phi : function_.phis(closing)) mark(phi);
}

void Uniformity::spread(Value value) {
  switch (function_.op(value)) {
    case Op::If:
      mark_join(value);
      if (structure_.holds_break(value)) mark(structure_.loop_of(value));
      break;
    case Op::BreakIf: mark(structure_.loop_of(value)); break;
    case Op::Loop:
      // Each lane takes with it the values of the iteration in which it left.
      mark_join(value);
      for (Value inner = function_.next(value); inner != structure_.partner(value);
           inner = function_.next(inner)) {
        if (!is_uniform(inner)) continue;
        for (Use use : function_.uses(inner)) {
          if (!structure_.contains(value, use.user)) mark_user(use);
        }
      }
      break;
    default:
      for (Use use : function_.uses(value)) mark_user(use);
  }
}

}  // namespace genvk::ir
