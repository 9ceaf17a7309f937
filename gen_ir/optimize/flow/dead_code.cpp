// Aggressive dead-code elimination, by mark and sweep. An instruction is dead until a side effect
// is found to need it.
//
// The roots are stores, atomics, volatile accesses and kEffect operations. A live instruction needs
// its operands and the If or Loop around it, which in structured code is its control dependence. A
// live phi needs the construct that it joins, and a live construct needs all its markers, including
// a loop's BreakIfs.
//
// So in `loop { i = phi 0, i + 1; break_if i >= n }`, with `i` unused afterwards, nothing is marked
// and the whole loop goes, although each of its values has a use.

#include <vector>

#include "gen_ir/optimize/passes.h"

namespace genvk::ir {

namespace {

class DeadCode {
 public:
  explicit DeadCode(Function& function) : function_(function), nodes_(function.value_bound()) {
    worklist_.reserve(function.size());
  }

  [[gnu::flatten]] void run() {
    link_and_find_roots();
    while (!worklist_.empty()) {
      const Value value = worklist_.back();
      worklist_.pop_back();
      for (Value operand : function_.operands(value)) mark(operand);
      mark(nodes_[value.index].owner);
      mark(nodes_[value.index].next_marker);
    }
    for (Value value = function_.last(); value; value = function_.previous(value)) {
      if (!nodes_[value.index].is_live) function_.erase(value);
    }
  }

 private:
  struct Node {
    /// The If or Loop that the instruction is control dependent on.
    Value owner;
    /// Links an If or a Loop to its other markers, so that they are marked together.
    Value next_marker;
    bool is_live = false;
  };

  void mark(Value value) {
    if (nodes_[value.index].is_live || function_.is_literal(value)) return;
    nodes_[value.index].is_live = true;
    worklist_.push_back(value);
  }

  void add_marker(Value opening, Value marker) {
    nodes_[marker.index].next_marker = nodes_[opening.index].next_marker;
    nodes_[opening.index].next_marker = marker;
  }

  void link_and_find_roots() {
    Value open;
    Value joined;
    std::vector<Value> loops;
    for (Value value : function_) {
      const Instruction& instruction = function_[value];
      nodes_[value.index].owner = instruction.op == Op::Phi ? joined : open;
      if (has(instruction.op, kStore | kAtomic | kEffect) || instruction.has_flag(kVolatile)) {
        mark(value);
      }
      switch (instruction.op) {
        case Op::Loop: loops.push_back(value); [[fallthrough]];
        case Op::If: joined = open = value; break;
        case Op::Else: add_marker(open, value); break;
        case Op::BreakIf: add_marker(loops.back(), value); break;
        case Op::EndLoop: loops.pop_back(); [[fallthrough]];
        case Op::EndIf:
          add_marker(open, value);
          joined = open;
          open = nodes_[open.index].owner;
          break;
        default: break;
      }
    }
  }

  Function& function_;
  std::vector<Node> nodes_;
  std::vector<Value> worklist_;
};

}  // namespace

void remove_dead_code(Shader& shader, const Target& /*target*/) { DeadCode(shader.function).run(); }

}  // namespace genvk::ir
