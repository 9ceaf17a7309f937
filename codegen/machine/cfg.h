// The control-flow graph of a program, derived from its structure markers.
//
// There are two kinds of edge. A *logical* edge is one that a single lane can take. A *physical*
// edge is one that only the thread as a whole takes when its lanes diverge, as when it runs both
// arms of an `if` in turn. A masked write affects what is live along logical edges. A write that
// ignores the execution mask also clobbers what is live along physical edges.
#pragma once

#include <cstdint>
#include <vector>

#include "codegen/machine/program.h"

namespace genvk::codegen {

/// A basic block: the instructions from `begin` up to but not including `end`. Its last one is a
/// marker, or the last of the program.
struct Block {
  uint32_t begin = 0;
  uint32_t end = 0;
  /// The indices of the blocks from which a logical edge leads here.
  std::vector<uint32_t> predecessors;
  /// The block from which a physical edge leads here, or kNone. Such edges lead from the first arm
  /// of a divergent `if` to the second, and from the bottom of a divergent loop to its exit.
  uint32_t physical_predecessor = kNone;

  static constexpr uint32_t kNone = ~0U;
};

/// Returns the blocks in program order. Each `if` must have an `else`, even if its arm is empty.
std::vector<Block> find_blocks(const Program& program);

}  // namespace genvk::codegen
