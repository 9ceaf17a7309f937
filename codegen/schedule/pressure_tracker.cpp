// The pressure is kept as differences between neighbouring positions. Every change applies from the
// oldest position up to some later one, and so takes constant time.
#include "codegen/schedule/pressure_tracker.h"

#include <algorithm>

#include "abi/registers.h"

namespace genvk::codegen {

[[gnu::flatten]] void PressureTracker::enter_block(uint32_t begin, uint32_t end) {
  begin_ = oldest_ = begin;
  live_at_oldest_ = intervals_.pressure[begin];
  nodes_.assign(end - begin + 1, {});
  mortals_.clear();
  for (uint32_t i = begin; i < end; ++i) {
    const Instruction& inst = program_.instructions[i];
    Node& node = nodes_[i - begin];
    if (i != begin) node.change = intervals_.pressure[i] - intervals_.pressure[i - 1];
    for_each_value_operand(inst, [&](const Operand& operand) {
      const int32_t bytes = vreg_bytes(program_.value_of(operand));
      for (const uint32_t vreg : intervals_.vregs.of(operand, inst.lanes)) {
        if (intervals_.begin[vreg] == write_point(i)) node.taken += bytes;
        if (intervals_.end[vreg] >= read_point(end)) continue;
        mortals_.push_back({vreg, bytes});
        ++accesses_left_[vreg];
      }
    });
    nodes_[i - begin + 1].first_mortal = mortals_.size();
  }
  live_at_oldest_ -= bytes_spilled_anyway(begin, end);
}

/// Where a block needs more than the budget, values that it never accesses will be spilled across
/// all of it. Their registers are then free at each of its instructions, not just at the peak.
int32_t PressureTracker::bytes_spilled_anyway(uint32_t begin, uint32_t end) const {
  const auto first = intervals_.pressure.begin();
  const int32_t peak = *std::max_element(first + begin, first + end);
  if (peak <= int32_t{abi::kThreadRegisters * kRegisterBytes}) return 0;
  std::vector<uint32_t> live_in;
  int32_t idle = intervals_.pressure[begin];
  for (uint32_t i = begin; i < end; ++i) {
    const Instruction& inst = program_.instructions[i];
    for_each_value_operand(inst, [&](const Operand& operand) {
      for (const uint32_t vreg : intervals_.vregs.of(operand, inst.lanes)) {
        if (intervals_.begin[vreg] <= write_point(begin)) live_in.push_back(vreg);
      }
    });
  }
  std::ranges::sort(live_in);
  idle -= (std::unique(live_in.begin(), live_in.end()) - live_in.begin()) * kRegisterBytes;
  return std::clamp<int32_t>(idle, 0, peak - abi::kPressureBudget * kRegisterBytes);
}

int32_t PressureTracker::bytes_freed_by(uint32_t node) const {
  int32_t freed = 0;
  for (uint32_t i = nodes_[node - begin_].first_mortal; i < nodes_[node - begin_ + 1].first_mortal;
       ++i) {
    if (accesses_left_[mortals_[i].vreg] == 1) freed += mortals_[i].bytes;
  }
  return freed;
}

void PressureTracker::issue(uint32_t node) {
  add_before(node, bytes_taken_by(node));
  for (uint32_t i = nodes_[node - begin_].first_mortal; i < nodes_[node - begin_ + 1].first_mortal;
       ++i) {
    const auto [vreg, bytes] = mortals_[i];
    if (--accesses_left_[vreg] == 0) add_before(intervals_.end[vreg] / 2, -bytes);
  }
}

}  // namespace genvk::codegen
