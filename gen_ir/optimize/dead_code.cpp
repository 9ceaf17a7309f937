// Marks what the shader's effects need, and erases the rest. A live instruction needs its operands
// and the If or Loop around it; a live phi needs the one that it joins; a live Loop needs its
// BreakIfs. So cycles of phis go, and so do whole branches and loops that do nothing.

#include "gen_ir/op_info.h"
#include "gen_ir/passes.h"

namespace genvk::ir {

namespace {

class DeadCode {
 public:
  explicit DeadCode(Function& function) : function_(function), nodes_(function.value_bound()) {
    worklist_.reserve(function.size());
  }

  void run() {
    link_and_find_roots();
    while (!worklist_.empty()) {
      const Value value = worklist_.back();
      worklist_.pop_back();
      for (Value operand : function_.operands(value)) mark(operand);
      mark(nodes_[value.index].owner);
      mark(nodes_[value.index].next_part);
    }
    for (Value value = function_.last(); value; value = function_.previous(value)) {
      if (!nodes_[value.index].is_live) function_.erase(value);
    }
  }

 private:
  struct Node {
    Value owner;
    /// Chains an If or a Loop to its other markers.
    Value next_part;
    bool is_live = false;
  };

  void mark(Value value) {
    if (nodes_[value.index].is_live || function_.is_literal(value)) return;
    nodes_[value.index].is_live = true;
    worklist_.push_back(value);
  }

  void add_part(Value opening, Value part) {
    nodes_[part.index].next_part = nodes_[opening.index].next_part;
    nodes_[opening.index].next_part = part;
  }

  void link_and_find_roots() {
    Value open;
    Value joined;
    std::vector<Value> loops;
    for (Value value : function_) {
      const Instruction& instruction = function_[value];
      nodes_[value.index].owner = instruction.op == Op::Phi ? joined : open;
      if (has(instruction.op, kStore | kAtomic | kEffect) || (instruction.flags & kVolatile) != 0) {
        mark(value);
      }
      switch (instruction.op) {
        case Op::Loop: loops.push_back(value); [[fallthrough]];
        case Op::If: joined = open = value; break;
        case Op::Else: add_part(open, value); break;
        case Op::BreakIf: add_part(loops.back(), value); break;
        case Op::EndLoop: loops.pop_back(); [[fallthrough]];
        case Op::EndIf:
          add_part(open, value);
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
