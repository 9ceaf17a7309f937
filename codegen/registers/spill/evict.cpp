// Chooses what to evict, by register pressure. plan.cpp explains the terms.
//
// One sweep goes over the code, and wherever the pressure is over the limit it evicts segments that
// span that instruction. Like Belady's algorithm it prefers the unit whose next use is furthest
// away, but it weighs that by cost: the priority is the distance to the next access, divided by the
// cost of the added code for each register that is freed.
//
// Example, with room for two values:
//
//   0  a = ...     At 2, three values are live. The segments that span it are a's, from 0 to 5,
//   1  b = ...     and b's, from 1 to 4. Their sizes and costs are equal, and a is needed later,
//   2  c = ...     so a's segment is evicted.
//   3  use c
//   4  use b
//   5  use a
//
// The limit is a target. If too little is evicted here, register assignment evicts the rest.
#include <algorithm>
#include <queue>
#include <utility>

#include "codegen/registers/spill/spill.h"

namespace genvk::codegen {

namespace {

/// The cost of rematerializing a value, where one scratch access costs 1.
constexpr float kRematerializationCost = 0.15F;
/// How far rematerialization may extend the life of a source, in program points, unless the source
/// is small or many values can be rematerialized from it.
constexpr uint32_t kMaxSourceExtension = read_point(48);
constexpr uint32_t kManyReaders = 3;
/// How many instructions before its reader a fill should find its registers free, so that the
/// scheduler can start it early.
constexpr uint32_t kFillLead = 8;

bool is_cheap(const Program& program, const Instruction& inst) {
  return inst.kind == Kind::Alu && inst.flag == 0 && !inst.is(Opcode::Math) &&
         program.is_general(inst.dst) && program.value_of(inst.dst).definition == Definition::Once;
}

class Evictor {
 public:
  Evictor(SpillPlan& plan, const Program& program, const Intervals& intervals, bool rematerializes)
      : plan_(plan), program_(program), intervals_(intervals), rematerializes_(rematerializes) {
    if (rematerializes) count_cheap_readers();
  }

  void run(uint32_t max_live_bytes) {
    const std::vector<uint32_t> order = plan_.in_code_order([](const SpillUnit&) { return true; });
    auto next = order.begin();
    for (now_ = 0; now_ < program_.instructions.size(); ++now_) {
      freed_bytes_ -= bytes_returning_at_[now_];
      const auto is_over = [&] {
        return int64_t{intervals_.pressure[now_]} - freed_bytes_ > max_live_bytes;
      };
      if (!is_over()) continue;
      for (; next != order.end() && plan_.accesses[*next].position() < now_; ++next)
        offer_segment_after(*next);
      while (is_over() && !candidates_.empty()) try_best_candidate();
    }
  }

 private:
  /// Counts the cheap instructions that read each value, and whose results outlive it by far.
  void count_cheap_readers() {
    cheap_readers_.resize(program_.values.size());
    for (const Instruction& inst : program_.instructions) {
      if (!is_cheap(program_, inst)) continue;
      for (const Operand& source : inst.src) {
        cheap_readers_[source.value] += intervals_.last_end(source.value) + kMaxSourceExtension <
                                        intervals_.last_end(inst.dst.value);
      }
    }
  }

  void offer_segment_after(uint32_t access) {
    const uint32_t segment = access + 1;
    const SpillUnit& unit = plan_.units[plan_.accesses[access].unit];
    if (access == unit.last_access || plan_.accesses[segment].position() <= now_) return;
    if (plan_.accesses[segment].follows_eviction) return count_as_free(segment);
    if (can_evict(unit)) candidates_.emplace(priority(segment), segment);
  }

  bool can_evict(const SpillUnit& unit) const {
    return !is_pinned_[unit.value] &&
           (program_.values[unit.value].size >= kRegisterBytes || can_rematerialize(unit));
  }

  const Instruction& definition_of(const SpillUnit& unit) const {
    return program_.instructions[plan_.accesses[unit.first_access].position()];
  }

  /// Whether one cheap instruction defines the unit, from sources that never change, are not
  /// spilled, and cost little to keep. The first eviction fixes the answer.
  bool can_rematerialize(const SpillUnit& unit) const {
    if (unit.is_spilled || !rematerializes_) return unit.is_rematerialized;
    if (unit.is_mutable || !is_cheap(program_, definition_of(unit))) return false;
    const Instruction& inst = definition_of(unit);
    const uint32_t end = intervals_.last_end(unit.value);
    return std::ranges::all_of(inst.src, [&](const Operand& source) {
      const Value& value = program_.value_of(source);
      const bool is_worth_keeping = cheap_readers_[source.value] >= kManyReaders ||
                                    4 * value.size <= program_.values[unit.value].size;
      for (const uint32_t vreg : intervals_.vregs.of(source, inst.lanes)) {
        const SpillUnit& input = plan_.units[plan_.unit_of[vreg]];
        if (input.is_spilled || input.is_mutable) return false;
        if (!is_worth_keeping && live_until_[vreg] + kMaxSourceExtension < end) return false;
      }
      return !value.is_flag;
    });
  }

  /// The instructions for which an eviction frees the unit's registers, divided by its cost. A
  /// message costs about in proportion to its size, so size matters only below a register.
  float priority(uint32_t segment) const {
    const Access& end = plan_.accesses[segment];
    const SpillUnit& unit = plan_.units[end.unit];
    uint32_t distance = end.position() - now_;
    if (end.role == Access::Role::LoopExit) {
      // The segment continues over the back edge, to the first access of the next iteration.
      distance +=
          plan_.accesses[end.loop_entry + 1].position() - plan_.accesses[end.loop_entry].position();
    }
    const float restores = plan_.restore_cost(segment);
    const float cost = can_rematerialize(unit) ? restores * kRematerializationCost
                                               : restores + plan_.store_cost(segment);
    const uint32_t bytes = vreg_bytes(program_.values[unit.value]);
    return static_cast<float>(distance) * static_cast<float>(bytes) /
           std::max(cost, kRematerializationCost);
  }

  /// Takes the top candidate off the queue, and evicts it if it is still a good choice. The queue
  /// is updated lazily: segments that have ended are dropped here, and one whose priority has
  /// fallen well below the runner-up's goes back in.
  void try_best_candidate() {
    const uint32_t segment = candidates_.top().second;
    candidates_.pop();
    const Access& end = plan_.accesses[segment];
    SpillUnit& unit = plan_.units[end.unit];
    if (end.position() <= now_ || end.follows_eviction || !can_evict(unit)) return;
    const float current = priority(segment);
    if (!candidates_.empty() && current < 0.9F * candidates_.top().first)
      return candidates_.emplace(current, segment);
    if (!unit.is_spilled && can_rematerialize(unit)) choose_rematerialization(unit);
    // Of the segments that go with it, none spans this instruction.
    plan_.evict(segment);
    count_as_free(segment);
  }

  /// Keeps the sources of the definition in registers wherever it may be repeated.
  void choose_rematerialization(SpillUnit& unit) {
    unit.is_rematerialized = true;
    const Instruction& inst = definition_of(unit);
    const uint32_t end = intervals_.last_end(unit.value);
    for (const Operand& source : inst.src) {
      is_pinned_[source.value] = true;
      for (const uint32_t vreg : intervals_.vregs.of(source, inst.lanes)) {
        const int32_t bytes = vreg_bytes(program_.value_of(source));
        free_during(live_until_[vreg] / 2 + 1, end / 2 + 1, -bytes);
        live_until_[vreg] = std::max(live_until_[vreg], end);
      }
    }
  }

  /// Takes an evicted segment's bytes off the pressure, from now until it must come back.
  void count_as_free(uint32_t segment) {
    const Access& end = plan_.accesses[segment];
    const SpillUnit& unit = plan_.units[end.unit];
    const bool is_filled = end.needs_restore() && !unit.is_rematerialized;
    const uint32_t lead = is_filled ? std::min(kFillLead, (end.position() - now_) / 2) : 0;
    // A unit stays out of the registers at the marker of a loop in which it is evicted.
    const uint32_t back = end.position() - lead + end.is_evicted_in_loop;
    const uint32_t first = intervals_.vregs.first_of(unit.value) + unit.first_register;
    for (uint32_t vreg = first; vreg < first + unit.register_count; ++vreg) {
      free_during(intervals_.begin[vreg] / 2, std::min(back, intervals_.end[vreg] / 2 + 1),
                  vreg_bytes(program_.values[unit.value]));
    }
  }

  /// Lowers the pressure from position `begin` to before `end`, as far as that is still to come.
  void free_during(uint32_t begin, uint32_t end, int32_t bytes) {
    if (end <= std::max(begin, now_)) return;
    if (begin <= now_) {
      freed_bytes_ += bytes;
    } else {
      bytes_returning_at_[begin] -= bytes;
    }
    bytes_returning_at_[end] += bytes;
  }

  SpillPlan& plan_;
  const Program& program_;
  const Intervals& intervals_;
  const bool rematerializes_;
  /// The index of the instruction that the sweep has reached.
  uint32_t now_ = 0;
  /// (priority, segment) for the segments that have begun, with the highest priority on top.
  std::priority_queue<std::pair<float, uint32_t>> candidates_;
  /// The bytes by which the decisions so far lower the pressure at the current instruction.
  int32_t freed_bytes_ = 0;
  /// For each instruction, by how much `freed_bytes_` falls there.
  std::vector<int32_t> bytes_returning_at_ = std::vector<int32_t>(program_.instructions.size() + 1);
  /// For each vreg, the end of its interval, extended for what is rematerialized from it.
  std::vector<uint32_t> live_until_ = intervals_.end;
  /// For each value, whether a rematerialized definition reads it.
  std::vector<bool> is_pinned_ = std::vector<bool>(program_.values.size());
  std::vector<uint32_t> cheap_readers_;
};

}  // namespace

void evict_to_limit(SpillPlan& plan, const Program& program, const Intervals& intervals,
                    uint32_t max_live_registers, Rematerialization rematerialization) {
  Evictor(plan, program, intervals, rematerialization == Rematerialization::Allowed)
      .run(max_live_registers * kRegisterBytes);
  plan.end_ranges_with_their_scopes();
}

}  // namespace genvk::codegen
