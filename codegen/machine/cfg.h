#pragma once

#include <vector>

#include "codegen/machine/program.h"

namespace genvk::codegen {

/// A run of instructions that ends with a marker, or with the program.
struct Block {
  uint32_t begin = 0;
  uint32_t end = 0;
  /// The logical edges: where one lane can come from.
  std::vector<uint32_t> predecessors;
  /// The one edge that only the whole thread takes, or kNone: from the first arm of a divergent
  /// `if` to the second, and from the bottom of a divergent loop to its exit. A write that ignores
  /// the execution mask clobbers what is live along it.
  uint32_t physical_predecessor = kNone;

  static constexpr uint32_t kNone = ~0U;
};

std::vector<Block> find_blocks(const Program& program);

}  // namespace genvk::codegen
