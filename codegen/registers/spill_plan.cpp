// Decides what to spill. It changes no code: spill.cpp carries out the plan.
//
// The inputs are a program with structured control flow, its live intervals, which give the
// register pressure at each instruction in bytes, and a limit on that pressure. The output says of
// each value where it is out of the registers, and whether it returns from scratch memory (a fill)
// or by repeating its definition (rematerialization).
//
// Terms:
//   vreg      One 32-byte register of a value. A value may have several.
//   unit      The vregs of a value that are spilled together, because some operand spans them.
//   access    A read or write of a unit. A loop that accesses a unit which is live on entry adds
//             two pseudo-accesses, LoopEntry and LoopExit, so that a fill can go before the loop
//             and a store after it. A unit's accesses form a list in the order of the code.
//   segment   The stretch of a unit's live range between two consecutive accesses. It is named by
//             the index of the access that ends it.
//   evict     To keep a unit out of the registers for one segment. The unit is then "spilled", but
//             it still sits in registers during its other segments.
//   mutable   Of a unit: written in several blocks or iterations. That is a phi, or a value that
//             is used after a divergent loop, which each lane leaves in an iteration of its own.
//
// Entry 0 of the plan's units and of its accesses is a dummy that stands for "none". Flags may be
// set on it, which saves a test for 0, and mean nothing there.
//
// The method has three steps: find_units, AccessFinder and Evictor. The last sweeps the code once,
// and wherever the pressure is over the limit it evicts segments that span that instruction. Like
// Belady's algorithm it prefers the unit whose next use is furthest away, but it weighs that by
// size and cost: the priority is distance to the next access * bytes / cost of the added code.
//
// Invariant: a unit that is evicted anywhere in a loop is also out of the registers at the loop's
// entry, back edge and exits. So all edges into the loop's header, and all edges out of the loop,
// agree on where the unit is, and no edge needs code of its own.
//
// Example, with room for two values:
//
//   0  a = ...     At 2, three values are live. The segments that span it are a's, from 0 to 5,
//   1  b = ...     and b's, from 1 to 4. Their sizes and costs are equal, and a is needed later,
//   2  c = ...     so a's segment is evicted. spill.cpp will store a after 0, and fill it
//   3  use c       before 5.
//   4  use b
//   5  use a
//
// The limit is a target, not a guarantee: the plan ignores the registers that the spill code itself
// needs, and may run out of segments. The caller tries a lower limit if the result does not fit.
#include "codegen/registers/spill_plan.h"

#include <algorithm>
#include <queue>
#include <utility>

namespace genvk::codegen {

namespace {

using Role = Access::Role;

/// The cost of rematerializing a value, where one scratch access costs 1.
constexpr float kRematerializationCost = 0.1F;
/// How far rematerialization may extend the live ranges of the definition's sources, in program
/// points, of which each instruction has two.
constexpr uint32_t kMaxSourceExtension = read_point(48);
/// The longest segment, in instructions, for which a spilled value that is smaller than a register
/// stays in the registers. A fill gives it a whole register, which is too much to hold for long.
constexpr uint32_t kMaxSmallValueSegment = 4;

/// Estimated execution frequency: a factor of 8 for each enclosing loop, up to 8 loops.
float frequency(const Access& access) {
  return static_cast<float>(1U << 3 * std::min<unsigned>(access.loop_depth, 8));
}

/// Step 1: cuts each value into the smallest units such that no operand spans two of them.
void find_units(const Program& program, const Intervals& intervals, SpillPlan& plan) {
  std::vector<bool> joins_previous_vreg(intervals.vregs.count());
  for (const Instruction& inst : program.instructions) {
    for_each_value_operand(inst, [&](const Operand& operand) {
      // The reply of a send that is its only write is not joined into one unit. The spiller lets
      // that send write the original value, so the components can be stored and filled one by one.
      const bool defines_reply = &operand == &inst.dst && inst.kind == Kind::Send &&
                                 program.value_of(operand).definition == Definition::Once;
      if (defines_reply && !intervals.escapes_loop[operand.value]) return;
      const auto vregs = intervals.vregs.of(operand, inst.lanes);
      for (size_t i = 1; i < vregs.size(); ++i) joins_previous_vreg[vregs[i]] = true;
    });
  }
  plan.unit_of.resize(intervals.vregs.count());
  for (ValueId id = 1; id < program.values.size(); ++id) {
    // A value that is in the registers when the thread starts gets no unit, and is never spilled.
    const Definition definition = program.values[id].definition;
    if (intervals.start[id] == Intervals::kUnused || definition == Definition::Arrives) continue;
    const bool is_mutable = definition == Definition::Phi || intervals.escapes_loop[id];
    for (const uint32_t vreg : intervals.vregs.of(id)) {
      const uint16_t offset = vreg - intervals.vregs.first_of(id);
      if (!joins_previous_vreg[vreg])
        plan.units.push_back({.value = id, .first_register = offset, .is_mutable = is_mutable});
      ++plan.units.back().register_count;
      plan.unit_of[vreg] = plan.units.size() - 1;
    }
  }
}

/// Step 2: builds each unit's list of accesses.
class AccessFinder {
 public:
  AccessFinder(const Program& program, const Intervals& intervals, SpillPlan& plan)
      : program_(program), intervals_(intervals), plan_(plan), open_entry_(plan.units.size()) {}

  void run() {
    for (position_ = 0; position_ < program_.instructions.size(); ++position_) {
      const Instruction& inst = program_.instructions[position_];
      if (inst.is_marker()) pass_marker(inst);
      for_each_value_operand(inst, [&](const Operand& operand) {
        // An operand makes one access to each unit that it touches.
        uint32_t previous = 0;
        for (const uint32_t vreg : intervals_.vregs.of(operand, inst.lanes)) {
          const uint32_t unit = plan_.unit_of[vreg];
          if (std::exchange(previous, unit) == unit) continue;
          add_loop_entries(unit);
          const Role role = &operand == &inst.dst ? role_of_write(inst, unit) : Role::Read;
          append(unit, role, position_, block_, loops_.size());
        }
      });
    }
  }

 private:
  struct OpenLoop {
    uint32_t position;
    /// The block that ends with the `loop` marker.
    uint32_t preheader;
    /// The LoopEntry accesses made for this loop so far. Each gets a LoopExit at the `endloop`.
    std::vector<uint32_t> entries;
  };

  /// Every marker (`if`, `else`, `endif`, `loop`, `break`, `endloop`) ends a basic block.
  void pass_marker(const Instruction& marker) {
    if (marker.kind == Kind::Loop) loops_.push_back({position_, block_});
    ++block_;
    if (marker.kind == Kind::If || marker.kind == Kind::Loop) divergent_depth_ += marker.divergent;
    if (marker.kind == Kind::EndIf || marker.kind == Kind::EndLoop)
      divergent_depth_ -= marker.divergent;
    if (marker.kind != Kind::EndLoop) return;
    for (const uint32_t entry : loops_.back().entries) {
      const uint32_t unit = plan_.accesses[entry].unit;
      const uint32_t exit = append(unit, Role::LoopExit, position_, block_, loops_.size());
      plan_.accesses[entry].loop_exit = exit;
      open_entry_[unit] = plan_.accesses[entry].loop_entry;
    }
    loops_.pop_back();
  }

  /// A write is partial if some of the unit's old contents must survive it: in lanes that its
  /// predicate or the execution mask turns off, or in bytes that other instructions write.
  Role role_of_write(const Instruction& inst, uint32_t unit_index) const {
    const SpillUnit& unit = plan_.units[unit_index];
    const Value& value = program_.values[unit.value];
    if (value.definition == Definition::Once && !unit.is_mutable) return Role::Write;
    // The predicate of a `sel` picks a source, and turns off no lane. A `masked` value is written
    // under the execution mask, which turns lanes off inside divergent control flow.
    const bool skips_lanes = (inst.predicated && !inst.is(Opcode::Sel)) ||
                             (unit.is_mutable && value.masked && divergent_depth_ != 0);
    // A value with one definition, or a phi, is written whole. So is a destination with an
    // `extent`, such as a reply, which is a run of consecutive bytes. Any other write may be one of
    // several that interleave in a register.
    const bool is_whole = value.definition == Definition::Once || inst.dst.extent != 0 ||
                          value.definition == Definition::Phi;
    const bool covers_unit = registers_for(inst.dst.span(inst.lanes.count)) >= unit.register_count;
    return is_whole && covers_unit && !skips_lanes ? Role::Write : Role::PartialWrite;
  }

  /// Adds a LoopEntry, outermost first, for each open loop that the unit is live into and has not
  /// been accessed in before. So a loop that never touches a unit lies within one segment of it.
  void add_loop_entries(uint32_t unit) {
    uint32_t& entry = open_entry_[unit];
    const auto needs_entry = [&](const OpenLoop& loop) {
      return intervals_.start[plan_.units[unit].value] <= write_point(loop.position) &&
             (entry == 0 || plan_.accesses[entry].position < loop.position);
    };
    size_t depth = loops_.size();
    while (depth > 0 && needs_entry(loops_[depth - 1])) --depth;
    for (; depth < loops_.size(); ++depth) {
      entry = append(unit, Role::LoopEntry, loops_[depth].position, loops_[depth].preheader, depth);
      loops_[depth].entries.push_back(entry);
    }
  }

  /// Adds an access to the end of the unit's list, and returns its index.
  uint32_t append(uint32_t unit_index, Role role, uint32_t position, uint32_t block, size_t depth) {
    SpillUnit& unit = plan_.units[unit_index];
    const uint32_t access = plan_.accesses.size();
    plan_.accesses.push_back({.role = role,
                              .loop_depth = static_cast<uint8_t>(std::min<size_t>(depth, 255)),
                              .unit = unit_index,
                              .position = position,
                              .block = block,
                              .loop_entry = open_entry_[unit_index]});
    unit.block_count += unit.last_access == 0 || plan_.accesses[unit.last_access].block != block;
    (unit.last_access == 0 ? unit.first_access : plan_.accesses[unit.last_access].next) = access;
    return unit.last_access = access;
  }

  const Program& program_;
  const Intervals& intervals_;
  SpillPlan& plan_;
  /// For each unit, its LoopEntry for the innermost open loop that has one, or 0.
  std::vector<uint32_t> open_entry_;
  /// The loops around the current instruction, outermost first.
  std::vector<OpenLoop> loops_;
  uint32_t position_ = 0;
  uint32_t block_ = 0;
  /// The number of enclosing `if`s and loops in which lanes may take different ways.
  unsigned divergent_depth_ = 0;
};

/// Step 3: sweeps the code, and evicts segments wherever the pressure is over the limit.
class Evictor {
 public:
  Evictor(const Program& program, const Intervals& intervals, SpillPlan& plan)
      : program_(program), intervals_(intervals), plan_(plan) {}

  void run(uint32_t max_live_bytes) {
    const std::vector<std::pair<uint32_t, uint32_t>> segments = segments_by_start();
    auto next = segments.begin();
    for (now_ = 0; now_ < program_.instructions.size(); ++now_) {
      freed_bytes_ -= bytes_returning_at_[now_];
      for (; next != segments.end() && next->first < now_; ++next) {
        // The invariant on loops may have evicted a segment before the sweep reaches it.
        if (plan_.accesses[next->second].follows_eviction) {
          count_as_free(next->second);
        } else {
          candidates_.emplace(priority(next->second), next->second);
        }
      }
      while (intervals_.pressure[now_] > max_live_bytes + freed_bytes_ && !candidates_.empty())
        try_best_candidate();
    }
    for (const SpillUnit& unit : plan_.units) {
      if (unit.is_spilled) add_forced_evictions(unit);
    }
  }

 private:
  /// Returns (start position, segment) for each segment that spans an instruction, sorted.
  std::vector<std::pair<uint32_t, uint32_t>> segments_by_start() const {
    std::vector<std::pair<uint32_t, uint32_t>> segments;
    for (const Access& access : plan_.accesses) {
      if (access.next != 0 && plan_.accesses[access.next].position > access.position + 1)
        segments.emplace_back(access.position, access.next);
    }
    std::ranges::sort(segments);
    return segments;
  }

  uint32_t bytes_of(const SpillUnit& unit) const {
    return unit.register_count * vreg_bytes(program_.values[unit.value]);
  }

  const Instruction& definition_of(const SpillUnit& unit) const {
    return program_.instructions[plan_.accesses[unit.first_access].position];
  }

  /// Whether one cheap instruction defines the unit, from sources that never change, are not
  /// spilled, and are live almost as long as the unit anyway. The first eviction fixes the answer.
  bool can_rematerialize(const SpillUnit& unit) const {
    if (unit.is_spilled) return unit.is_rematerialized;
    if (unit.is_mutable || program_.values[unit.value].definition != Definition::Once) return false;
    const Instruction& inst = definition_of(unit);
    if (inst.kind != Kind::Alu || inst.flag != 0 || inst.is(Opcode::Math)) return false;
    return std::ranges::all_of(inst.src, [&](const Operand& source) {
      if (!source.is_value()) return true;
      for (const uint32_t vreg : intervals_.vregs.of(source, inst.lanes)) {
        const SpillUnit& input = plan_.units[plan_.unit_of[vreg]];
        if (input.is_spilled || input.is_mutable) return false;
        if (intervals_.end[vreg] + kMaxSourceExtension < intervals_.last_end(unit.value))
          return false;
      }
      const Definition definition = program_.value_of(source).definition;
      return definition == Definition::Once || definition == Definition::Arrives;
    });
  }

  /// The benefit of evicting a segment now, in bytes times instructions, divided by its cost.
  float priority(uint32_t segment) const {
    const Access& end = plan_.accesses[segment];
    const SpillUnit& unit = plan_.units[end.unit];
    uint32_t distance = end.position - now_;
    // The unit must be restored at the segment's end, unless it is overwritten there.
    float cost = end.role == Role::Write ? 0 : frequency(end);
    if (is_resident_in_loop(end)) {
      // This eviction is the first in its loop, so it adds a restore before the unit's first access
      // in each iteration. Two segments are not charged for it again, because `cost` already holds
      // that restore: the one that ends at that access, and the one that runs to the loop's bottom,
      // which continues over the back edge to that access.
      const Access& entry = plan_.accesses[end.loop_entry];
      const Access& first = plan_.accesses[entry.next];
      if (end.role == Role::LoopExit) distance += first.position - entry.position;
      if (end.role != Role::LoopExit && entry.next != segment) cost += frequency(first);
    }
    if (can_rematerialize(unit)) {
      cost *= kRematerializationCost;
    } else if (!unit.is_spilled) {
      // The first eviction also pays for the stores: one after the definition or, for a mutable
      // unit, about one in each block that accesses it.
      cost += unit.is_mutable ? frequency(end) * static_cast<float>(unit.block_count)
                              : frequency(plan_.accesses[unit.first_access]);
    }
    return static_cast<float>(distance) * static_cast<float>(bytes_of(unit)) /
           std::max(cost, kRematerializationCost);
  }

  /// Whether the segment that ends at `end` lies in a loop that has a LoopEntry for the unit, and
  /// that so far keeps the unit in registers throughout.
  bool is_resident_in_loop(const Access& end) const {
    return end.loop_entry != 0 && !plan_.accesses[end.loop_entry].is_evicted_in_loop;
  }

  /// Takes the top candidate off the queue, and evicts it if it is still a good choice. The queue
  /// is updated lazily: segments that have ended are dropped here, and one whose priority has
  /// fallen well below the runner-up's goes back in.
  void try_best_candidate() {
    const uint32_t segment = candidates_.top().second;
    candidates_.pop();
    const Access& end = plan_.accesses[segment];
    SpillUnit& unit = plan_.units[end.unit];
    if (end.position <= now_ || unit.is_pinned) return;
    if (!end.follows_eviction) {
      const float current = priority(segment);
      if (!candidates_.empty() && current < 0.9F * candidates_.top().first)
        return candidates_.emplace(current, segment);
      if (!unit.is_spilled && can_rematerialize(unit)) choose_rematerialization(unit);
      unit.is_spilled = true;
      evict(segment);
    }
    count_as_free(segment);
  }

  /// Pins the sources of the definition, so that they are in registers wherever it is repeated.
  void choose_rematerialization(SpillUnit& unit) {
    unit.is_rematerialized = true;
    const Instruction& inst = definition_of(unit);
    for (const Operand& source : inst.src) {
      for (const uint32_t vreg : intervals_.vregs.of(source, inst.lanes))
        plan_.units[plan_.unit_of[vreg]].is_pinned = true;
    }
  }

  /// Marks a segment as evicted, and restores the invariant: in each enclosing loop, the unit's
  /// first and last segments are evicted too, and so is the segment that follows the loop.
  void evict(uint32_t segment) {
    plan_.accesses[segment].follows_eviction = true;
    for (uint32_t at = segment; is_resident_in_loop(plan_.accesses[at]);) {
      at = plan_.accesses[at].loop_entry;
      Access& entry = plan_.accesses[at];
      entry.is_evicted_in_loop = true;
      for (const uint32_t end : {entry.next, entry.loop_exit, plan_.accesses[entry.loop_exit].next})
        plan_.accesses[end].follows_eviction = true;
    }
  }

  /// Takes an evicted segment's bytes off the pressure, from now until the segment ends.
  void count_as_free(uint32_t segment) {
    const Access& end = plan_.accesses[segment];
    if (is_counted_as_free_[segment] || end.position <= now_) return;
    is_counted_as_free_[segment] = true;
    freed_bytes_ += bytes_of(plan_.units[end.unit]);
    bytes_returning_at_[end.position] += bytes_of(plan_.units[end.unit]);
  }

  /// Evicts the segments of a spilled unit that cannot stay in registers, whatever the pressure.
  void add_forced_evictions(const SpillUnit& unit) {
    const auto evict_where = [&](auto must_evict) {
      for (uint32_t at = unit.first_access; at != unit.last_access; at = plan_.accesses[at].next) {
        const Access& start = plan_.accesses[at];
        if (must_evict(start, plan_.accesses[start.next])) evict(start.next);
      }
    };
    if (program_.values[unit.value].size < kRegisterBytes && !unit.is_rematerialized) {
      evict_where([](const Access& start, const Access& end) {
        return end.position - start.position > kMaxSmallValueSegment;
      });
    }
    // Each fill makes a new value, and no phis are added to merge them. So a mutable unit passes
    // from block to block in memory, except within a loop that keeps it in registers throughout.
    if (!unit.is_mutable) return;
    evict_where([&](const Access& start, const Access& end) {
      return start.block != end.block && !is_resident_in_loop(end);
    });
  }

  const Program& program_;
  const Intervals& intervals_;
  SpillPlan& plan_;
  /// The index of the instruction that the sweep has reached.
  uint32_t now_ = 0;
  /// (priority, segment) for the segments that have begun, with the highest priority on top.
  std::priority_queue<std::pair<float, uint32_t>> candidates_;
  /// The bytes by which evictions lower the pressure at the current instruction.
  uint32_t freed_bytes_ = 0;
  /// For each instruction, how many of the freed bytes are needed again there.
  std::vector<uint32_t> bytes_returning_at_ = std::vector<uint32_t>(program_.instructions.size());
  /// For each segment, whether it has been added to `freed_bytes_`.
  std::vector<bool> is_counted_as_free_ = std::vector<bool>(plan_.accesses.size());
};

}  // namespace

SpillPlan::SpillPlan(const Program& program, const Intervals& intervals, uint32_t max_live_bytes) {
  find_units(program, intervals, *this);
  AccessFinder(program, intervals, *this).run();
  Evictor(program, intervals, *this).run(max_live_bytes);
}

}  // namespace genvk::codegen
