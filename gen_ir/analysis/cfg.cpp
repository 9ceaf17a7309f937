#include "gen_ir/analysis/cfg.h"

#include <array>

#include "gen_ir/op_info.h"

namespace genvk::ir {

namespace {

std::vector<Value> all_markers(const Function& function) {
  std::vector<Value> markers;
  for (Value value : function) {
    if (has(function.op(value), kMarker)) markers.push_back(value);
  }
  return markers;
}

}  // namespace

Cfg::Cfg(const Function& function) : Cfg(function, all_markers(function)) {}

Cfg::Cfg(const Function& function, std::span<const Value> markers) {
  struct OpenLoop {
    uint32_t header;
    size_t first_break;
  };
  std::vector<uint32_t> branches;  // For each open If: its block, then its first arm's last block.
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
    : order_(cfg.block_count()), subtree_size_(cfg.block_count(), 1) {
  const uint32_t count = cfg.block_count();
  std::vector<uint32_t> parent(count);
  for (uint32_t block = 1; block < count; ++block) {
    // Nothing reaches the block after an endless loop; it counts as following the loop's end.
    const auto predecessors = cfg.predecessors(block);
    uint32_t common = predecessors.empty() ? block - 1 : predecessors.back();
    if (common >= block) common = predecessors.front();
    for (size_t i = predecessors.size(); i-- > 0;) {
      uint32_t other = predecessors[i];
      while (other < block && other != common) {
        uint32_t& later = other > common ? other : common;
        later = parent[later];
      }
    }
    parent[block] = common;
  }
  for (uint32_t block = count; block-- > 1;) subtree_size_[parent[block]] += subtree_size_[block];
  std::vector<uint32_t> next_child(count, 1);
  for (uint32_t block = 1; block < count; ++block) {
    order_[block] = order_[parent[block]] + next_child[parent[block]];
    next_child[parent[block]] += subtree_size_[block];
  }
}

}  // namespace genvk::ir
