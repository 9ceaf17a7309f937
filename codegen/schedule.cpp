// A list scheduler for each block. It starts from the order of the source, whose demand for
// registers is known, and lets an instruction overtake others only while its result fits beside
// the highest demand on the way. So it never causes a spill.
#include "codegen/dependencies.h"
#include "codegen/passes.h"

namespace genvk::codegen {

namespace {

/// How far an instruction may overtake. It covers the latency of a load, and keeps the pass linear.
constexpr uint32_t kWindow = 128;
/// The rest of the register file is left for gaps between aligned values. The last of the room
/// goes to loads, which gain most from it.
constexpr uint32_t kBudgetBytes = 108 * kRegisterBytes;
constexpr uint32_t kLoadBudgetBytes = 120 * kRegisterBytes;
/// At SIMD32 values are twice as large, and so are the gaps.
constexpr uint32_t kWideGapBytes = 8 * kRegisterBytes;

/// The bytes that are live at each place of the source order, as instructions leave it.
class Demand {
 public:
  Demand(const Program& program, const Intervals& intervals)
      : program_(program),
        intervals_(intervals),
        bytes_(intervals.pressure),
        accesses_left_(intervals.cells.count()),
        is_born_(program.values.size()) {}

  uint32_t at(uint32_t position) const { return bytes_[position]; }

  void enter_block(uint32_t begin, uint32_t end) {
    begin_ = begin;
    end_ = end;
    for (uint32_t i = begin; i < end; ++i)
      for_each_cell(i, [&](uint32_t cell, uint32_t /*bytes*/) { ++accesses_left_[cell]; });
  }

  uint32_t gained_by(uint32_t node) const {
    const ValueId value = program_.instructions[node].dst.value;
    const bool is_new = !is_born_[value] && intervals_.start[value] > read_point(begin_);
    return is_new ? program_.values[value].size : 0;
  }

  uint32_t freed_by(uint32_t node) const {
    uint32_t freed = 0;
    for_each_cell(node, [&](uint32_t cell, uint32_t bytes) {
      if (accesses_left_[cell] == 1 && dies_in_block(cell)) freed += bytes;
    });
    return freed;
  }

  /// `node` runs now, before all that is left from `oldest` on.
  void issue(uint32_t node, uint32_t oldest) {
    if (const uint32_t gained = gained_by(node); gained != 0) {
      const ValueId value = program_.instructions[node].dst.value;
      for (uint32_t i = oldest; i < intervals_.start[value] / 2; ++i) bytes_[i] += gained;
      is_born_[value] = true;
    }
    for_each_cell(node, [&](uint32_t cell, uint32_t bytes) {
      if (--accesses_left_[cell] != 0 || !dies_in_block(cell)) return;
      for (uint32_t i = oldest; i < intervals_.end[cell] / 2; ++i) bytes_[i] -= bytes;
    });
  }

 private:
  bool dies_in_block(uint32_t cell) const { return intervals_.end[cell] < read_point(end_); }

  template <typename Visit>
  void for_each_cell(uint32_t node, Visit visit) const {
    const Instruction& inst = program_.instructions[node];
    for_each_value_operand(inst, [&](const Operand& operand) {
      const auto [first, last] = intervals_.cells.of(operand, inst.lanes);
      for (uint32_t cell = first; cell < last; ++cell)
        visit(cell, cell_bytes(program_.value_of(operand)));
    });
  }

  const Program& program_;
  const Intervals& intervals_;
  std::vector<uint32_t> bytes_;
  std::vector<uint32_t> accesses_left_;
  std::vector<bool> is_born_;
  uint32_t begin_ = 0;
  uint32_t end_ = 0;
};

class Scheduler {
 public:
  explicit Scheduler(Program& program)
      : program_(program),
        intervals_(program),
        graph_(program, intervals_.cells),
        demand_(program, intervals_),
        ready_at_(program.instructions.size()),
        is_done_(program.instructions.size()) {}

  void run() {
    const std::vector<Instruction>& instructions = program_.instructions;
    output_.reserve(instructions.size());
    uint32_t begin = 0;
    for (uint32_t i = 0; i < instructions.size(); ++i) {
      const Kind kind = instructions[i].kind;
      if (instructions[i].is_marker() || kind == Kind::EndOfThread || kind == Kind::SetFloatMode) {
        schedule_block(begin, i);
        output_.push_back(instructions[i]);
        begin = i + 1;
      }
    }
    schedule_block(begin, instructions.size());
    program_.instructions = std::move(output_);
  }

 private:
  void schedule_block(uint32_t begin, uint32_t end) {
    graph_.add_block(begin, end);
    demand_.enter_block(begin, end);
    window_end_ = begin;
    for (oldest_ = begin; oldest_ < end;) {
      for (; window_end_ < std::min(end, oldest_ + kWindow); ++window_end_) {
        if (graph_[window_end_].waiting_for == 0) ready_.push_back(window_end_);
      }
      issue(choose());
      while (oldest_ < end && is_done_[oldest_]) ++oldest_;
    }
  }

  /// The instruction that can start soonest, and of those the one that most others wait for.
  uint32_t choose() const {
    const auto start = [&](uint32_t node) { return std::max(now_, ready_at_[node]); };
    uint32_t best = oldest_;
    uint32_t highest = 0;
    uint32_t passed = oldest_;
    const uint32_t gaps = program_.simd_width == 32 ? kWideGapBytes : 0;
    for (const uint32_t node : ready_) {
      if (start(node) > start(best) ||
          (start(node) == start(best) && graph_[node].height <= graph_[best].height)) {
        continue;
      }
      for (; passed < node; ++passed) highest = std::max(highest, demand_.at(passed));
      const uint32_t gained = demand_.gained_by(node);
      const uint32_t budget = graph_[node].starts_load ? kLoadBudgetBytes : kBudgetBytes;
      if (highest + gained + gaps <= budget || gained <= demand_.freed_by(node)) best = node;
    }
    return best;
  }

  void issue(uint32_t node) {
    const Instruction& inst = program_.instructions[node];
    output_.push_back(inst);
    is_done_[node] = true;
    ready_.erase(std::ranges::lower_bound(ready_, node));
    demand_.issue(node, oldest_);
    now_ = std::max(now_, ready_at_[node]);
    graph_.for_each_successor(node, [&](uint32_t next, uint32_t latency) {
      ready_at_[next] = std::max(ready_at_[next], now_ + latency);
      if (--graph_[next].waiting_for == 0 && next < window_end_)
        ready_.insert(std::ranges::lower_bound(ready_, next), next);
    });
    now_ += issue_cycles(inst);
  }

  Program& program_;
  const Intervals intervals_;
  Dependencies graph_;
  Demand demand_;
  std::vector<uint32_t> ready_at_;
  std::vector<bool> is_done_;
  std::vector<Instruction> output_;

  /// The first instruction of the source order that is not issued. It is always ready.
  uint32_t oldest_ = 0;
  uint32_t window_end_ = 0;
  /// The instructions of the window that wait for no other, in source order.
  std::vector<uint32_t> ready_;
  uint32_t now_ = 0;
};

}  // namespace

void schedule(Program& program) { Scheduler(program).run(); }

}  // namespace genvk::codegen
