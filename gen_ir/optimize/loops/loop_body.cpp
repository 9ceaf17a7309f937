// Reads, closes and copies loop bodies. A copy maps each original value to its latest counterpart.

#include "gen_ir/optimize/loops/loop_body.h"

namespace genvk::ir {

void LoopBody::read(Value loop) {
  loop_ = loop;
  phis_.clear();
  instructions_.clear();
  exits_.clear();
  has_inner_loop_ = false;
  uint32_t loops = 0;
  uint32_t branches = 0;
  uint32_t position = 0;
  for (Value value = function_.next(loop);; value = function_.next(value)) {
    const Op op = function_.op(value);
    if (op == Op::EndLoop && loops-- == 0) {
      end_ = value;
      return;
    }
    if (op == Op::Loop) ++loops;
    if (op == Op::If) ++branches;
    if (op == Op::EndIf) --branches;
    if (op == Op::BreakIf && loops == 0) exits_.push_back({value, branches == 0});
    has_inner_loop_ |= op == Op::Loop;
    (op == Op::Phi && instructions_.empty() ? phis_ : instructions_).push_back(value);
    entries_[value] = {loop, position++, value};
  }
}

Value LoopBody::step_of(Value phi) const {
  const Value next = function_.operand(phi, 1);
  if (function_.op(next) != Op::IAdd) return {};
  const auto operands = function_.operands(next);
  const Value step = operands[0] == phi ? operands[1] : operands[1] == phi ? operands[0] : Value{};
  return step && is_invariant(step) ? step : Value{};
}

void LoopBody::close() {
  // A phi cannot carry a vector, so each Extract moves next to its load, inside the loop.
  bool has_moved = false;
  for (Value value : instructions_) {
    if (function_[value].components == 1) continue;
    for (Use use : function_.uses(value)) {
      has_moved |= keep_beside_vector(function_, use.user);
    }
  }
  if (has_moved) read(loop_);

  // The exit phis are tagged with the EndLoop, to tell them from the other users outside the loop.
  for (Value phi : function_.phis(end_)) entries_[phi].loop = end_;
  for (Value value : function_.between(loop_, end_)) {
    Value phi;
    for (Use use : function_.uses(value)) {
      if (contains(use.user) || entries_.get(use.user).loop == end_) continue;
      if (!phi) {
        operands_.assign(exits_.size(), value);
        phi = function_.insert(function_.next(end_), {.op = Op::Phi, .type = function_.type(value)},
                               operands_);
        entries_[phi].loop = end_;
      }
      function_.set_operand(use.user, use.index, phi);
    }
  }
}

void LoopBody::enter_first_iteration() {
  for (Value phi : phis_) entries_[phi].copy = function_.operand(phi, 0);
}

void LoopBody::enter_iteration(std::span<const Value> values) {
  for (size_t i = 0; i < phis_.size(); ++i) entries_[phis_[i]].copy = values[i];
}

void LoopBody::enter_next_iteration() {
  // The phis change in parallel, since one may feed another.
  operands_.clear();
  for (Value phi : phis_) operands_.push_back(copy_of(function_.operand(phi, 1)));
  enter_iteration(operands_);
}

void LoopBody::copy(Builder& builder, Value value) {
  const Instruction instruction = function_[value];
  operands_.clear();
  for (Value operand : function_.operands(value)) operands_.push_back(copy_of(operand));
  entries_[value].copy = builder.emit(instruction, operands_);
  if (instruction.op == Op::Loop) inner_loops_.push_back(value);
  if (instruction.op != Op::EndLoop) return;
  // The values on an inner loop's back edge have only now been copied.
  for (Value phi : function_.phis(inner_loops_.back())) {
    function_.set_operand(copy_of(phi), 1, copy_of(function_.operand(phi, 1)));
  }
  inner_loops_.pop_back();
}

std::vector<Value> loops_to_unroll(const Function& function) {
  std::vector<Value> loops = loops_inside_out(function);
  std::erase_if(loops, [&](Value loop) {
    return UnrollHint(function[loop].immediate) == UnrollHint::DontUnroll;
  });
  return loops;
}

}  // namespace genvk::ir
