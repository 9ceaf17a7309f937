#pragma once

#include <vector>

#include "hardware/isa/instruction.h"

namespace genvk::codegen {

/// Fills in the targets of structured branches as they are emitted.
///
/// UIP is where the lanes that a branch turns off will resume. JIP is where the thread goes when
/// no lane is left: the nearest place at which some may wait. So no block runs without a live lane.
class JumpLinker {
 public:
  explicit JumpLinker(std::vector<hw::Instruction>& code) : code_(code) {}

  /// The next instruction is the first of a loop.
  void begin_loop() { open_.push_back({code_.size(), true}); }
  /// The last instruction is an `if`, `else`, `endif`, `break` or `while`.
  void link_newest();
  /// Whether the open `if` has an `else` with branch control, which joins at the instruction before
  /// the `endif`.
  bool needs_join() const {
    return open_.back().else_at != 0 && code_[open_.back().else_at].branch_control;
  }

 private:
  struct Construct {
    size_t begin = 0;
    bool is_loop = false;
    /// 0 until there is one.
    size_t else_at = 0;
    /// Branches whose JIP is this construct's next `else`, `endif` or `while`.
    std::vector<size_t> idle;
    std::vector<size_t> breaks;
  };

  void close_arm(size_t here);
  void close_if(size_t here);

  std::vector<hw::Instruction>& code_;
  std::vector<Construct> open_;
};

}  // namespace genvk::codegen
