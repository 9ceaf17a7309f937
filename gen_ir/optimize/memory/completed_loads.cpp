// A thread waits for a load when it first reads the result. So a write cannot overtake a load if
// such a read must come between them. There are two ways to be sure of that, whatever the scheduler
// does later:
//
// - The load's loop reads the result and writes no buffer. No instruction is moved out of a loop.
// - Each write depends on the result, up to the first that is certain to follow the load. Writes
//   keep their order. A forward walk finds the loads that each value depends on.
//
//   a = load p;  b = load q;  store r, a + 1;  store s, b
//
// Here `a` is complete before both stores, but the first may overtake `b`.

#include "gen_ir/optimize/memory/completed_loads.h"

#include <algorithm>
#include <bitset>

#include "gen_ir/analysis/cost.h"

namespace genvk::ir {

namespace {

/// The walk follows this many loads, each as a bit.
constexpr size_t kMaxFollowed = 128;
using Set = std::bitset<kMaxFollowed>;

/// A free instruction, such as a phi or a negation, need not wait for its operand.
bool is_read_in(const Function& function, const Structure& structure, Value value, Value loop) {
  for (Use use : function.uses(value)) {
    const bool waits = function.op(use.user) != Op::Phi && cost(function, use.user) > 0;
    if (waits && structure.loop_of(use.user) == loop) return true;
  }
  return false;
}

bool completes_in_its_loop(const Function& function, const Structure& structure,
                           const Clobbers& clobbers, Value load) {
  const Value loop = structure.loop_of(load);
  if (!loop || clobbers.changes(loop, Space::Buffer)) return false;
  if (function[load].components == 1) return is_read_in(function, structure, load, loop);
  for (Use part : function.uses(load)) {
    if (is_read_in(function, structure, part.user, loop)) return true;
  }
  return false;
}

/// The loads that a write may overtake, by their dependences alone.
Set find_overtaken(const Function& function, std::span<const Value> loads) {
  ValueMap<Set> needs(function);
  Set seen;
  Set pending;
  Set overtaken;
  // For each open scope, the loads that came before it; and those before the last construct.
  std::vector<Set> before_scope(1);
  std::vector<Set> before_construct;
  Set before_join;
  size_t count = 0;
  for (Value value : function) {
    const Op op = function.op(value);
    Set any;
    Set all = seen;
    for (Value operand : function.operands(value)) {
      any |= needs[operand];
      all &= needs[operand];
    }
    // A load from before a construct is needed after it only if every way through needs it.
    needs[value] = op == Op::Phi ? all | (any & ~before_join) : any;
    if (count < std::min(loads.size(), kMaxFollowed) && value == loads[count]) {
      for (Set* set : {&needs[value], &seen, &pending}) set->set(count);
      ++count;
    }
    if (has(op, kStore | kAtomic) && info(op).space == Space::Buffer) {
      overtaken |= pending & ~any;
      pending &= before_scope.back();
    }
    // The walk does not follow the jumps of a loop.
    if (op == Op::BreakIf || op == Op::EndLoop) overtaken |= pending;
    if (closes_scope(op)) before_scope.pop_back();
    if (opens_scope(op)) before_scope.push_back(seen);
    if (opens_construct(op)) before_construct.push_back(before_join = seen);
    if (closes_construct(op)) {
      before_join = before_construct.back();
      before_construct.pop_back();
    }
  }
  return overtaken;
}

}  // namespace

std::vector<Value> complete_before_writes(const Function& function, const Structure& structure,
                                          const Clobbers& clobbers, std::span<const Value> loads) {
  const Set overtaken = find_overtaken(function, loads);
  std::vector<Value> complete;
  for (size_t i = 0; i < loads.size(); ++i) {
    if ((i < kMaxFollowed && !overtaken[i]) ||
        completes_in_its_loop(function, structure, clobbers, loads[i])) {
      complete.push_back(loads[i]);
    }
  }
  return complete;
}

}  // namespace genvk::ir
