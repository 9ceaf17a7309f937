#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "gen_ir/function.h"

namespace genvk::ir {

/// The blocks and edges that the markers imply, as one invocation sees them. Each marker ends a
/// block, and blocks are numbered in the order of the list, so only back edges run backwards.
class Cfg {
 public:
  explicit Cfg(const Function& function);
  /// The graph of only some markers, in order, which must nest as brackets do.
  Cfg(const Function& function, std::span<const Value> markers);

  uint32_t block_count() const { return static_cast<uint32_t>(blocks_.size()); }
  /// The marker just before the block, which its phis follow. Nothing for block 0.
  Value opening_marker(uint32_t block) const { return blocks_[block].opening_marker; }
  /// In the order of the operands of the block's phis.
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

/// Answers in constant time whether every path to one block runs through another.
class Dominance {
 public:
  explicit Dominance(const Cfg& cfg);

  bool dominates(uint32_t above, uint32_t below) const {
    return order_[below] - order_[above] < subtree_size_[above];
  }

 private:
  std::vector<uint32_t> order_;  // The block's place in a preorder walk of the dominator tree.
  std::vector<uint32_t> subtree_size_;
};

}  // namespace genvk::ir
