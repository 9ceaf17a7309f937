// The nesting tree of a function's constructs, that is, of its Ifs and Loops.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "gen_ir/core/function.h"

namespace genvk::ir {

/// Selects the markers of a sparse control-flow graph for a set of writes. A construct that
/// contains none of the writes cannot change which write reaches a read, so it is left out. Blocks
/// are numbered as in Cfg, and a marker is identified by the number of the block that it opens.
class Constructs {
 public:
  explicit Constructs(const Function& function);

  Value marker(uint32_t block) const { return blocks_[block].marker; }
  /// The markers of all constructs that enclose any of `blocks`, in list order. A loop's markers
  /// include its BreakIfs.
  std::vector<uint32_t> markers_around(std::span<const uint32_t> blocks);

 private:
  struct Construct {
    uint32_t parent = 0;
    /// The head of the list of its markers, which Block::previous_marker links.
    uint32_t last_marker = 0;
    /// The number of the latest call of markers_around() that visited this construct.
    uint32_t visited_in = 0;
  };
  struct Block {
    Value marker;
    /// The innermost construct around the block. Construct 0 is the whole function.
    uint32_t construct = 0;
    uint32_t previous_marker = 0;
  };

  std::vector<Construct> constructs_{1};
  std::vector<Block> blocks_{1};
  uint32_t calls_ = 0;
};

}  // namespace genvk::ir
