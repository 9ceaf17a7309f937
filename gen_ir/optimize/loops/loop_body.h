// What the loop passes share: a view of one loop's body, and the means to copy its iterations.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "gen_ir/core/edits.h"

namespace genvk::ir {

/// A snapshot of one loop, taken by read(). One object serves many loops in turn. The header phis
/// follow the Loop marker, and the exit phis follow the EndLoop.
class LoopBody {
 public:
  struct Exit {
    Value break_if;
    /// Whether the BreakIf is in no If, so that every iteration that gets this far tests it.
    bool is_direct;
  };

  explicit LoopBody(Function& function) : function_(function), entries_(function) {}

  void read(Value loop);

  Value loop() const { return loop_; }
  Value end() const { return end_; }
  /// The header phis.
  const std::vector<Value>& phis() const { return phis_; }
  /// Everything between the header phis and the EndLoop, including inner loops.
  const std::vector<Value>& instructions() const { return instructions_; }
  const std::vector<Exit>& exits() const { return exits_; }
  bool has_inner_loop() const { return has_inner_loop_; }
  /// Whether the body ends in an unconditional break, and so never takes the back edge.
  bool runs_once() const { return is_unconditional_break(function_, function_.previous(end_)); }
  bool contains(Value value) const { return entries_.get(value).loop == loop_; }
  bool is_header_phi(Value value) const {
    return contains(value) && position(value) < phis_.size();
  }
  /// The position in the body, from 0. The header phis come first.
  uint32_t position(Value value) const { return entries_.get(value).position; }

  /// Whether the value is plainly the same in every iteration: it comes from outside the loop, or
  /// is pure and has no operands, like a Pushed.
  bool is_invariant(Value value) const {
    return !contains(value) ||
           (has(function_.op(value), kPure) && function_.operands(value).empty());
  }
  /// Makes such an invariant available before the loop, by rematerializing it if it is inside.
  Value in_preheader(Builder& builder, Value invariant) const {
    return contains(invariant) ? builder.emit(function_[invariant], {}) : invariant;
  }
  /// The invariant that each iteration adds to a header phi, which makes that phi a basic induction
  /// variable. Null for any other header phi.
  Value step_of(Value phi) const;

  /// Sets kExact on a float operation of the body. Later copies inherit the flag.
  void mark_exact(Value value) { function_[value].flags |= kExact; }

  /// Puts the loop into loop-closed SSA form: every use outside it goes through an exit phi.
  void close();

  /// Starts a copy of the body in which the header phis have their entry values.
  void enter_first_iteration();
  /// Starts a copy of the body in which the header phis have these values.
  void enter_iteration(std::span<const Value> values);
  /// Starts a copy of the iteration after the latest copy, or after the original if there is none.
  void enter_next_iteration();
  /// Copies one instruction, folding it if its operands have become constants.
  void copy(Builder& builder, Value value);
  /// The counterpart of `value` in the current copy. A value from outside the loop is its own.
  Value copy_of(Value value) const { return contains(value) ? entries_.get(value).copy : value; }

 private:
  struct Entry {
    Value loop;
    uint32_t position = 0;
    Value copy;
  };

  Function& function_;
  ValueMap<Entry> entries_;
  Value loop_;
  Value end_;
  std::vector<Value> phis_;
  std::vector<Value> instructions_;
  std::vector<Exit> exits_;
  bool has_inner_loop_ = false;
  /// The original Loop markers of the inner loops that are being copied.
  std::vector<Value> inner_loops_;
  std::vector<Value> operands_;
};

/// The loops that are not marked DontUnroll, with inner loops first.
std::vector<Value> loops_to_unroll(const Function& function);

}  // namespace genvk::ir
