#include "gen_ir/analysis/constructs.h"

#include <algorithm>
#include <utility>

#include "gen_ir/op_info.h"

namespace genvk::ir {

Constructs::Constructs(const Function& function) {
  std::vector<uint32_t> loops;
  uint32_t current = 0;
  for (const Value value : function) {
    const Op op = function.op(value);
    if (!has(op, kMarker)) continue;
    if (op == Op::If || op == Op::Loop) {
      constructs_.push_back({.parent = current});
      current = constructs_.size() - 1;
    }
    if (op == Op::Loop) loops.push_back(current);
    Construct& owner = constructs_[op == Op::BreakIf ? loops.back() : current];
    if (op == Op::EndLoop) loops.pop_back();
    if (op == Op::EndIf || op == Op::EndLoop) current = owner.parent;
    const uint32_t previous = std::exchange(owner.last_marker, blocks_.size());
    blocks_.push_back({value, current, previous});
  }
}

std::vector<uint32_t> Constructs::markers_around(std::span<const uint32_t> blocks) {
  constructs_[0].taken_in = ++calls_;
  std::vector<uint32_t> markers;
  for (const uint32_t block : blocks) {
    for (Construct* around = &constructs_[blocks_[block].construct]; around->taken_in != calls_;
         around = &constructs_[around->parent]) {
      around->taken_in = calls_;
      for (uint32_t at = around->last_marker; at != 0; at = blocks_[at].previous_marker) {
        markers.push_back(at);
      }
    }
  }
  std::ranges::sort(markers);
  return markers;
}

}  // namespace genvk::ir
