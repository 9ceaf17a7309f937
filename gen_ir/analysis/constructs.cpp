// Builds the tree in one walk. A query climbs from each block until it meets a construct that it
// has visited, so its cost depends on the size of the answer and not on that of the function.

#include "gen_ir/analysis/constructs.h"

#include <algorithm>
#include <utility>

namespace genvk::ir {

Constructs::Constructs(const Function& function) {
  std::vector<uint32_t> loops;
  uint32_t current = 0;
  for (const Value value : function) {
    const Op op = function.op(value);
    if (!has(op, kMarker)) continue;
    if (opens_construct(op)) {
      constructs_.push_back({.parent = current});
      current = constructs_.size() - 1;
    }
    if (op == Op::Loop) loops.push_back(current);
    Construct& owner = constructs_[op == Op::BreakIf ? loops.back() : current];
    if (op == Op::EndLoop) loops.pop_back();
    if (closes_construct(op)) current = owner.parent;
    const uint32_t previous = std::exchange(owner.last_marker, blocks_.size());
    blocks_.push_back({value, current, previous});
  }
}

std::vector<uint32_t> Constructs::markers_around(std::span<const uint32_t> blocks) {
  constructs_[0].visited_in = ++calls_;
  std::vector<uint32_t> markers;
  for (const uint32_t block : blocks) {
    for (Construct* around = &constructs_[blocks_[block].construct]; around->visited_in != calls_;
         around = &constructs_[around->parent]) {
      around->visited_in = calls_;
      for (uint32_t at = around->last_marker; at != 0; at = blocks_[at].previous_marker) {
        markers.push_back(at);
      }
    }
  }
  std::ranges::sort(markers);
  return markers;
}

}  // namespace genvk::ir
