#pragma once

#include <cstdint>
#include <vector>

#include "gen_ir/builder.h"

namespace genvk::ir {

/// One loop at a time, as it stood when it was read, and the means to copy its instructions.
class LoopBody {
 public:
  struct Exit {
    Value break_if;
    /// Whether it stands in no If.
    bool is_direct;
  };

  explicit LoopBody(Function& function) : function_(function), notes_(function) {}

  void read(Value loop);

  Value loop() const { return loop_; }
  Value end() const { return end_; }
  const std::vector<Value>& phis() const { return phis_; }
  /// All that follows the phis.
  const std::vector<Value>& instructions() const { return instructions_; }
  const std::vector<Exit>& exits() const { return exits_; }
  bool has_inner_loop() const { return has_inner_loop_; }
  bool contains(Value value) const { return notes_.get(value).loop == loop_; }
  bool is_header_phi(Value value) const {
    return contains(value) && position(value) < phis_.size();
  }
  /// Counts the phis and then the instructions, from 0.
  uint32_t position(Value value) const { return notes_.get(value).position; }

  /// Marks a float operation of the body, and so its later copies, as kExact.
  void mark_exact(Value value) { function_[value].flags |= kExact; }

  /// Routes every use from outside the loop through an exit phi.
  void close();

  /// Starts a copy in which the phis have the values that they have on entry.
  void enter_first_iteration();
  /// Starts a copy that follows the latest one, or the original if there has been none.
  void enter_next_iteration();
  /// Copies one instruction, folding it if its operands have become constants.
  void copy(Builder& builder, Value value);
  /// What stands for `value` in the current copy.
  Value copy_of(Value value) const { return contains(value) ? notes_.get(value).copy : value; }

 private:
  struct Note {
    Value loop;
    uint32_t position = 0;
    Value copy;
  };

  Function& function_;
  ValueMap<Note> notes_;
  Value loop_;
  Value end_;
  std::vector<Value> phis_;
  std::vector<Value> instructions_;
  std::vector<Exit> exits_;
  bool has_inner_loop_ = false;
  std::vector<Value> inner_loops_;  // The originals of those that are being copied.
  std::vector<Value> operands_;
};

}  // namespace genvk::ir
