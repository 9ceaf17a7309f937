// Reorders each block to hide latency. It runs before registers are assigned, and again after.
//
// The method is top-down list scheduling over a dependency graph (dependencies.cpp), with a clock
// in cycles. Of the instructions whose predecessors have all been issued, it picks the one that can
// start soonest, and among equals the one with the longest critical path. A "node" is an
// instruction's index in the original order.
//
// Moving an instruction up makes its result live earlier, which could cause a spill. So the
// first run tracks the register pressure at each position of the original order.
//
// Invariant: an instruction overtakes others only if its result fits a budget on top of the highest
// pressure among them, or if it frees as many bytes as it takes. The oldest instruction that has
// not been issued overtakes nothing, so there is always a choice.
//
//   %2 = add %1, 1            %4 = send %3      The load has the longer critical path, so it
//   %4 = send %3       =>     %2 = add %1, 1    goes first, if there is room for %4 at the add.
//   %5 = mul %2, %4           %5 = mul %2, %4
#include "codegen/schedule/schedule.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "codegen/schedule/dependencies.h"
#include "codegen/schedule/instruction_costs.h"

namespace genvk::codegen {

namespace {

/// How many positions an instruction may move up. That covers the latency of a load, and keeps the
/// pass linear.
constexpr uint32_t kWindow = 128;
/// The pressure up to which instructions may move up. Loads and their addresses get all of the
/// budget, since they gain most from it.
constexpr uint32_t kLoadBudgetBytes = abi::kPressureBudget * kRegisterBytes;
constexpr uint32_t kBudgetBytes = kLoadBudgetBytes - 14 * kRegisterBytes;

/// The live bytes at each position of the original order, kept up to date as later instructions are
/// issued ahead of it. Liveness is tracked for each register of a value, a "vreg".
class PressureTracker {
 public:
  PressureTracker(const Program& program, const Intervals& intervals)
      : program_(program),
        intervals_(intervals),
        accesses_left_(intervals.vregs.count()),
        is_defined_(intervals.vregs.count()) {}

  uint32_t at(uint32_t position) const { return live_bytes_[position]; }

  void enter_block(uint32_t begin, uint32_t end) {
    begin_ = begin;
    end_ = end;
    for (uint32_t i = begin; i < end; ++i)
      for_each_vreg(i, [&](uint32_t vreg, uint32_t /*bytes*/) { ++accesses_left_[vreg]; });
  }

  /// The bytes of the node's result that are not live yet.
  uint32_t bytes_taken_by(uint32_t node) const {
    const Instruction& inst = program_.instructions[node];
    uint32_t taken = 0;
    for (const uint32_t vreg : intervals_.vregs.of(inst.dst, inst.lanes))
      taken += is_new(vreg) ? vreg_bytes(program_.value_of(inst.dst)) : 0;
    return taken;
  }

  /// The bytes of which the node is the last remaining access.
  uint32_t bytes_freed_by(uint32_t node) const {
    uint32_t freed = 0;
    for_each_vreg(node, [&](uint32_t vreg, uint32_t bytes) {
      if (accesses_left_[vreg] == 1 && dies_in_block(vreg)) freed += bytes;
    });
    return freed;
  }

  /// Records that `node` runs now, ahead of all that is left from position `oldest` on. Its result
  /// is then live at the positions that it overtook, and what it frees is not. Intervals are in
  /// program points, so halving one gives a position.
  void issue(uint32_t node, uint32_t oldest) {
    for_each_vreg(node, [&](uint32_t vreg, uint32_t bytes) {
      if (is_new(vreg)) {
        for (uint32_t i = oldest; i < intervals_.begin[vreg] / 2; ++i) live_bytes_[i] += bytes;
        is_defined_[vreg] = true;
      }
      if (--accesses_left_[vreg] != 0 || !dies_in_block(vreg)) return;
      for (uint32_t i = oldest; i < intervals_.end[vreg] / 2; ++i) live_bytes_[i] -= bytes;
    });
  }

 private:
  bool is_new(uint32_t vreg) const {
    return !is_defined_[vreg] && intervals_.begin[vreg] > read_point(begin_);
  }
  bool dies_in_block(uint32_t vreg) const { return intervals_.end[vreg] < read_point(end_); }

  /// Calls `visit(vreg, bytes)` for each vreg of each of the node's operands.
  template <typename Visit>
  void for_each_vreg(uint32_t node, Visit visit) const {
    const Instruction& inst = program_.instructions[node];
    for_each_value_operand(inst, [&](const Operand& operand) {
      for (const uint32_t vreg : intervals_.vregs.of(operand, inst.lanes))
        visit(vreg, vreg_bytes(program_.value_of(operand)));
    });
  }

  const Program& program_;
  const Intervals& intervals_;
  std::vector<uint32_t> live_bytes_ = intervals_.pressure;
  /// For each vreg, its reads and writes in this block that have not been issued.
  std::vector<uint32_t> accesses_left_;
  /// For each vreg, whether the write that starts its interval has been issued.
  std::vector<bool> is_defined_;
  /// The block's first position, and the one after its last.
  uint32_t begin_ = 0;
  uint32_t end_ = 0;
};

class Scheduler {
 public:
  /// Without `intervals`, the program has its registers, and pressure is no concern.
  Scheduler(Program& program, const Intervals* intervals)
      : program_(program), graph_(program, intervals != nullptr ? &intervals->vregs : nullptr) {
    if (intervals != nullptr) pressure_.emplace(program, *intervals);
  }

  void run() {
    for_each_region(program_, [&](uint32_t begin, uint32_t end) { schedule_block(begin, end); });
  }

 private:
  void schedule_block(uint32_t begin, uint32_t end) {
    graph_.add_block(begin, end);
    if (pressure_) pressure_->enter_block(begin, end);
    order_.clear();
    window_end_ = begin;
    for (oldest_ = begin; oldest_ < end;) {
      for (; window_end_ < std::min(end, oldest_ + kWindow); ++window_end_) {
        if (graph_[window_end_].pending_predecessors == 0) ready_.push_back(window_end_);
      }
      issue(choose());
      while (oldest_ < end && graph_[oldest_].is_issued) ++oldest_;
    }
    apply_order(program_, begin, order_);
  }

  /// Whether `a` can start sooner than `b`, or as soon and with a longer critical path.
  bool is_better(uint32_t a, uint32_t b) const {
    const uint32_t start_a = std::max(cycle_, graph_[a].earliest_cycle);
    const uint32_t start_b = std::max(cycle_, graph_[b].earliest_cycle);
    if (start_a != start_b) return start_a < start_b;
    return graph_[a].critical_path > graph_[b].critical_path;
  }

  /// Returns the best ready node that keeps the invariant on pressure.
  uint32_t choose() const {
    uint32_t best = oldest_;
    // The highest pressure from `oldest_` to before `scanned`. It only grows, as `ready_` is
    // sorted.
    uint32_t highest = 0;
    uint32_t scanned = oldest_;
    for (const uint32_t node : ready_) {
      if (!is_better(node, best)) continue;
      if (!pressure_) {
        best = node;
        continue;
      }
      for (; scanned < node; ++scanned) highest = std::max(highest, pressure_->at(scanned));
      const uint32_t taken = pressure_->bytes_taken_by(node);
      const uint32_t budget = graph_[node].starts_load ? kLoadBudgetBytes : kBudgetBytes;
      if (highest + taken <= budget || taken <= pressure_->bytes_freed_by(node)) best = node;
    }
    return best;
  }

  void issue(uint32_t node) {
    const Instruction& inst = program_.instructions[node];
    order_.push_back(node);
    graph_[node].is_issued = true;
    ready_.erase(std::ranges::lower_bound(ready_, node));
    if (pressure_) pressure_->issue(node, oldest_);
    cycle_ = std::max(cycle_, graph_[node].earliest_cycle);
    graph_.for_each_successor(node, [&](uint32_t next, uint32_t latency) {
      graph_[next].earliest_cycle = std::max(graph_[next].earliest_cycle, cycle_ + latency);
      if (--graph_[next].pending_predecessors == 0 && next < window_end_)
        ready_.insert(std::ranges::lower_bound(ready_, next), next);
    });
    cycle_ += issue_cycles(inst);
  }

  Program& program_;
  DependencyGraph graph_;
  std::optional<PressureTracker> pressure_;
  /// The nodes of the block that have been issued.
  std::vector<uint32_t> order_;

  /// The first node that has not been issued, which is always ready. The window begins there.
  uint32_t oldest_ = 0;
  uint32_t window_end_ = 0;
  /// The nodes of the window whose predecessors have all been issued, in ascending order.
  std::vector<uint32_t> ready_;
  uint32_t cycle_ = 0;
};

}  // namespace

void schedule(Program& program) {
  const Intervals intervals(program);
  Scheduler(program, &intervals).run();
}

void schedule_after_allocation(Program& program) { Scheduler(program, nullptr).run(); }

}  // namespace genvk::codegen
