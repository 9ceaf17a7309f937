#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "gen_ir/function.h"

namespace genvk::ir {

/// The tree of a function's ifs and loops. It gives the sparse flow graph for a set of writes: a
/// construct that holds none of them cannot change which write reaches a read, so it is left out.
/// Blocks are numbered as in Cfg, and a marker goes by the number of the block that it opens.
class Constructs {
 public:
  explicit Constructs(const Function& function);

  Value marker(uint32_t block) const { return blocks_[block].marker; }
  /// The markers of the constructs around `blocks`, with each such loop's breaks, in order.
  std::vector<uint32_t> markers_around(std::span<const uint32_t> blocks);

 private:
  struct Construct {
    uint32_t parent = 0;
    /// The latest of its markers, from which Block::previous_marker leads to the others.
    uint32_t last_marker = 0;
    /// The latest call of markers_around() that took it.
    uint32_t taken_in = 0;
  };
  struct Block {
    Value marker;
    /// The innermost construct around it. Construct 0 is the function.
    uint32_t construct = 0;
    uint32_t previous_marker = 0;
  };

  std::vector<Construct> constructs_{1};
  std::vector<Block> blocks_{1};
  uint32_t calls_ = 0;
};

}  // namespace genvk::ir
