// Builds the control-flow graph in one walk over the markers, and then the dominator tree.
//
// A block's immediate dominator is the nearest common ancestor of its predecessors, found by
// walking up the tree as in Cooper, Harvey and Kennedy's "A Simple, Fast Dominance Algorithm".
// Structured control flow needs only one sweep, because a back edge never changes a dominator. For
// `if A else B end_if C`, the predecessors A and B of C meet at the block before the `if`.

#include "gen_ir/analysis/cfg.h"

#include <array>

#include "gen_ir/core/edits.h"

namespace genvk::ir {

Cfg::Cfg(const Function& function)
    : Cfg(function, find_all(function, [&](Value x) { return has(function.op(x), kMarker); })) {}

Cfg::Cfg(const Function& function, std::span<const Value> markers) {
  struct OpenLoop {
    uint32_t header;
    size_t first_break;
  };
  // For each open If: the block before it, or, after its Else, the last block of its then arm.
  std::vector<uint32_t> branches;
  std::vector<OpenLoop> loops;
  std::vector<uint32_t> breaks;
  blocks_.reserve(markers.size() + 1);
  edges_.reserve(2 * markers.size());
  add_block({}, {});
  for (Value value : markers) {
    const uint32_t ending = block_count() - 1;
    switch (function.op(value)) {
      case Op::If:
        branches.push_back(ending);
        add_block(value, std::array{ending});
        break;
      case Op::Else:
        add_block(value, std::array{branches.back()});
        branches.back() = ending;
        break;
      case Op::EndIf:
        add_block(value, std::array{branches.back(), ending});
        branches.pop_back();
        break;
      case Op::Loop:
        loops.push_back({ending + 1, breaks.size()});
        // The second predecessor is the back edge, which the EndLoop fills in.
        add_block(value, std::array{ending, ending});
        break;
      case Op::BreakIf:
        breaks.push_back(ending);
        add_block(value, std::array{ending});
        break;
      default:
        edges_[blocks_[loops.back().header].first_edge + 1] = ending;
        add_block(value, std::span(breaks).subspan(loops.back().first_break));
        breaks.resize(loops.back().first_break);
        loops.pop_back();
    }
  }
}

void Cfg::add_block(Value marker, std::span<const uint32_t> predecessors) {
  blocks_.push_back(
      {marker, static_cast<uint32_t>(edges_.size()), static_cast<uint32_t>(predecessors.size())});
  for (uint32_t predecessor : predecessors) edges_.push_back(predecessor);
}

Dominance::Dominance(const Cfg& cfg)
    : preorder_(cfg.block_count()), subtree_size_(cfg.block_count(), 1) {
  const uint32_t count = cfg.block_count();
  std::vector<uint32_t> idom(count);
  for (uint32_t block = 1; block < count; ++block) {
    // The block after an endless loop has no predecessor. The loop's last block serves as its
    // dominator.
    const auto predecessors = cfg.predecessors(block);
    uint32_t common = predecessors.empty() ? block - 1 : predecessors.back();
    if (common >= block) common = predecessors.front();
    for (size_t i = predecessors.size(); i-- > 0;) {
      uint32_t other = predecessors[i];
      while (other < block && other != common) {
        uint32_t& later = other > common ? other : common;
        later = idom[later];
      }
    }
    idom[block] = common;
  }
  for (uint32_t block = count; block-- > 1;) subtree_size_[idom[block]] += subtree_size_[block];
  std::vector<uint32_t> next_child(count, 1);
  for (uint32_t block = 1; block < count; ++block) {
    preorder_[block] = preorder_[idom[block]] + next_child[idom[block]];
    next_child[idom[block]] += subtree_size_[block];
  }
}

}  // namespace genvk::ir
