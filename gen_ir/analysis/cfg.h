// The control-flow graph and its dominator tree, derived from the markers in the instruction list.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "gen_ir/core/function.h"

namespace genvk::ir {

/// The basic blocks and edges as one invocation sees them. Each marker ends a block and starts the
/// next. Blocks are numbered in list order, so only a loop's back edge leads to a lower number or
/// to its own block.
class Cfg {
 public:
  explicit Cfg(const Function& function);
  /// Builds the graph of only the given markers, which must be in list order and properly nested.
  Cfg(const Function& function, std::span<const Value> markers);

  uint32_t block_count() const { return static_cast<uint32_t>(blocks_.size()); }
  /// The marker just before the block, which the block's phis follow. Null for block 0.
  Value opening_marker(uint32_t block) const { return blocks_[block].opening_marker; }
  /// The predecessors are in the order of the operands of the block's phis.
  std::span<const uint32_t> predecessors(uint32_t block) const {
    return {edges_.data() + blocks_[block].first_edge, blocks_[block].edge_count};
  }

 private:
  struct Block {
    Value opening_marker;
    uint32_t first_edge = 0;
    uint32_t edge_count = 0;
  };

  void add_block(Value marker, std::span<const uint32_t> predecessors);

  std::vector<Block> blocks_;
  std::vector<uint32_t> edges_;
};

/// Answers in constant time whether one block dominates another, that is, whether every path from
/// the entry to `below` runs through `above`.
class Dominance {
 public:
  explicit Dominance(const Cfg& cfg);

  bool dominates(uint32_t above, uint32_t below) const {
    return preorder_[below] - preorder_[above] < subtree_size_[above];
  }

 private:
  /// For each block, its number in a preorder walk of the dominator tree. A subtree is thus a range
  /// of numbers.
  std::vector<uint32_t> preorder_;
  std::vector<uint32_t> subtree_size_;
};

}  // namespace genvk::ir
