// Cuts live ranges into the segments that can be evicted, and keeps a set of evictions consistent
// with the control flow. It chooses no eviction, and changes no code.
//
// Terms:
//   vreg      One 32-byte register of a value. A value may have several.
//   unit      The vregs that are spilled together: a whole value, or a component of a reply.
//   access    What one instruction does to a unit. A loop that accesses a unit which is live on
//             entry adds two pseudo-accesses, LoopEntry and LoopExit, so that a fill can go before
//             the loop and a store after it.
//   segment   The stretch of a unit's life between two consecutive accesses, in the order of the
//             code. It is named by the index of the access that ends it.
//   evict     To keep a unit out of the registers for one segment. The unit is then "spilled".
//   range     A run of accesses with no eviction between them. It has one place in the registers.
//   mutable   Of a unit: written in several blocks or iterations. That is a phi, or a value that
//             is used after a divergent loop, which each lane leaves in an iteration of its own.
//
//   0  a = ...     Evicting a's segment from 1 to 4 splits its life into two ranges, 0-1 and 4-5.
//   1  use a       They may get different registers. The first is stored after 0, and the second
//   ...            is filled before 4.
//   4  use a
//   5  use a
//
// Invariant: a unit that is evicted anywhere in a loop is also out of the registers at the loop's
// entry, back edge and exits. So all edges into the loop's header, and all edges out of the loop,
// agree on where the unit is. No edge needs code of its own, which matters because lanes that have
// diverged take their edges at different times.
//
// An eviction only ever shortens ranges. So it leaves any assignment of registers valid, and the
// assignment itself can evict what it has placed already.
#include "codegen/registers/spill/plan.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace genvk::codegen {

namespace {

using Role = Access::Role;

/// For each vreg, whether it belongs to the unit of the one before. A reply is cut into the
/// smallest units that no reader spans, so that its components can be spilled one by one.
std::vector<bool> find_joined_vregs(const Program& program, const Intervals& intervals) {
  std::vector<bool> is_joined(intervals.vregs.count(), true);
  for (const Instruction& inst : program.instructions) {
    for (const Operand& source : inst.src) {
      const auto vregs = intervals.vregs.of(source, inst.lanes);
      for (size_t i = 1; i < vregs.size(); ++i) is_joined[vregs[i]] = true;
    }
    if (inst.kind != Kind::Send || !inst.dst || intervals.escapes_loop[inst.dst.value]) continue;
    const Value& reply = program.value_of(inst.dst);
    if (reply.definition != Definition::Once || inst.dst.extent != reply.size) continue;
    for (const uint32_t vreg : intervals.vregs.of(inst.dst.value)) is_joined[vreg] = false;
  }
  return is_joined;
}

void find_units(const Program& program, const Intervals& intervals, SpillPlan& plan) {
  const std::vector<bool> is_joined = find_joined_vregs(program, intervals);
  plan.unit_of.resize(intervals.vregs.count());
  for (ValueId id = 1; id < program.values.size(); ++id) {
    const Definition definition = program.values[id].definition;
    if (intervals.start[id] == Intervals::kUnused || definition == Definition::Arrives) continue;
    const bool is_mutable = definition == Definition::Phi || intervals.escapes_loop[id];
    for (const uint32_t vreg : intervals.vregs.of(id)) {
      const uint16_t offset = vreg - intervals.vregs.first_of(id);
      if (offset == 0 || !is_joined[vreg])
        plan.units.push_back({.value = id, .first_register = offset, .is_mutable = is_mutable});
      ++plan.units.back().register_count;
      plan.unit_of[vreg] = plan.units.size() - 1;
    }
  }
}

/// For each `if`, `else` and `loop`, the position of the marker that ends the scope which it opens.
std::vector<uint32_t> find_scope_ends(const Program& program) {
  std::vector<uint32_t> ends(program.instructions.size());
  std::vector<uint32_t> open;
  for (uint32_t i = 0; i < ends.size(); ++i) {
    const Kind kind = program.instructions[i].kind;
    if (kind == Kind::Else || kind == Kind::EndIf || kind == Kind::EndLoop) {
      ends[open.back()] = i;
      open.pop_back();
    }
    if (kind == Kind::If || kind == Kind::Else || kind == Kind::Loop) open.push_back(i);
  }
  return ends;
}

/// Lists the accesses in one walk over the code.
class AccessFinder {
 public:
  AccessFinder(const Program& program, const Intervals& intervals, SpillPlan& plan)
      : program_(program), intervals_(intervals), plan_(plan), open_entry_(plan.units.size()) {}

  [[gnu::flatten]] void run() {
    plan_.accesses.reserve(3 * program_.instructions.size());
    for (position_ = 0; position_ < program_.instructions.size(); ++position_) {
      const Instruction& inst = program_.instructions[position_];
      if (inst.is_marker()) pass_marker(inst);
      for_each_value_operand(inst, [&](const Operand& operand) {
        uint32_t previous = 0;
        for (const uint32_t vreg : intervals_.vregs.of(operand, inst.lanes)) {
          const uint32_t unit = plan_.unit_of[vreg];
          if (std::exchange(previous, unit) != unit) add_access(inst, operand, unit);
        }
      });
    }
  }

 private:
  /// The points of the markers around an arm or a loop's body. By default, the whole program.
  struct Extent {
    uint32_t first = 0;
    uint32_t last = ~0U;
  };
  /// An arm or a loop's body around the current instruction, or the whole program.
  struct Scope {
    uint32_t end = ~0U;
    /// The innermost arm of a divergent `if`, and the innermost divergent loop, that hold it.
    Extent divergent_arm;
    Extent divergent_loop;
  };
  struct OpenLoop {
    uint32_t position;
    /// The block that ends with the `loop` marker, and the end of the scope around the loop.
    uint32_t preheader;
    uint32_t scope_end;
    /// The LoopEntry accesses made for this loop so far. Each gets a LoopExit at the `endloop`.
    std::vector<uint32_t> entries;
  };

  /// Every marker (`if`, `else`, `endif`, `loop`, `break`, `endloop`) ends a basic block.
  void pass_marker(const Instruction& marker) {
    const Kind kind = marker.kind;
    if (kind == Kind::Loop) loops_.push_back({position_, block_, scopes_.back().end});
    ++block_;
    if (kind == Kind::Else || kind == Kind::EndIf || kind == Kind::EndLoop) scopes_.pop_back();
    if (kind == Kind::If || kind == Kind::Else || kind == Kind::Loop) {
      Scope scope = scopes_.back();
      scope.end = scope_ends_[position_];
      Extent& extent = kind == Kind::Loop ? scope.divergent_loop : scope.divergent_arm;
      if (marker.divergent) extent = {write_point(position_), write_point(scope.end)};
      scopes_.push_back(scope);
    }
    if (kind != Kind::EndLoop) return;
    for (const uint32_t entry : loops_.back().entries) {
      const uint32_t unit = plan_.accesses[entry].unit;
      const uint32_t exit = append(here(unit, Role::LoopExit));
      plan_.accesses[entry].loop_exit = exit;
      open_entry_[unit] = plan_.accesses[entry].loop_entry;
    }
    loops_.pop_back();
  }

  /// An access at the current instruction, from its read point to its write point.
  Access here(uint32_t unit, Role role) const {
    return {.role = role,
            .loop_depth = static_cast<uint8_t>(std::min<size_t>(loops_.size(), 255)),
            .unit = unit,
            .first_point = read_point(position_),
            .last_point = write_point(position_),
            .block = block_,
            .scope_end = scopes_.back().end};
  }

  void add_access(const Instruction& inst, const Operand& operand, uint32_t unit) {
    add_loop_entries(unit);
    Access access = here(unit, &operand == &inst.dst ? role_of_write(inst, unit) : Role::Read);
    if (access.role == Role::Write) access.first_point = access.last_point;
    if (access.role == Role::Read)
      access.last_point = last_needed_point(program_, position_, operand);
    const uint32_t latest = plan_.units[unit].last_access;
    if (latest == 0 || plan_.accesses[latest].position() != position_) {
      append(access);
      return;
    }
    // Sources come first, so the access that this one joins is a read.
    Access& joined = plan_.accesses[latest];
    joined.last_point = std::max(joined.last_point, access.last_point);
    if (access.writes()) joined.role = Role::Update;
  }

  /// Whether lanes that the execution mask now turns off may read the value later. They do not if
  /// it lives only in this arm, and is dead after this loop.
  bool has_waiting_readers(ValueId value) const {
    const Scope& scope = scopes_.back();
    return intervals_.start[value] < scope.divergent_arm.first ||
           intervals_.last_end(value) >
               std::min(scope.divergent_arm.last, scope.divergent_loop.last);
  }

  /// A write is an update if some of the unit's old contents must survive it: in lanes that its
  /// predicate or the execution mask turns off, or in bytes that other instructions write.
  Role role_of_write(const Instruction& inst, uint32_t unit_index) const {
    const SpillUnit& unit = plan_.units[unit_index];
    const Value& value = program_.values[unit.value];
    if (value.definition == Definition::Once && !unit.is_mutable) return Role::Write;
    // The predicate of a `sel` picks a source, and turns off no lane.
    const bool skips_lanes = (inst.predicated && !inst.is(Opcode::Sel)) ||
                             (!inst.lanes.no_mask && has_waiting_readers(unit.value));
    // A value with one definition, or a phi, is written in whole registers. Any other write may be
    // one of several that interleave in a register.
    const bool is_whole =
        value.definition == Definition::Once || value.definition == Definition::Phi;
    const bool covers_unit = registers_for(inst.dst.span(inst.lanes.count)) >= unit.register_count;
    return is_whole && covers_unit && !skips_lanes ? Role::Write : Role::Update;
  }

  /// Adds a LoopEntry, outermost first, for each open loop that the unit is live into and has not
  /// been accessed in before. So a loop that never touches a unit lies within one segment of it.
  void add_loop_entries(uint32_t unit) {
    uint32_t& entry = open_entry_[unit];
    const auto needs_entry = [&](const OpenLoop& loop) {
      return intervals_.start[plan_.units[unit].value] <= write_point(loop.position) &&
             (entry == 0 || plan_.accesses[entry].position() < loop.position);
    };
    size_t depth = loops_.size();
    while (depth > 0 && needs_entry(loops_[depth - 1])) --depth;
    for (; depth < loops_.size(); ++depth) {
      OpenLoop& loop = loops_[depth];
      entry = append({.role = Role::LoopEntry,
                      .loop_depth = static_cast<uint8_t>(std::min<size_t>(depth, 255)),
                      .unit = unit,
                      .first_point = read_point(loop.position),
                      .last_point = write_point(loop.position),
                      .block = loop.preheader,
                      .scope_end = loop.scope_end});
      loop.entries.push_back(entry);
    }
  }

  uint32_t append(Access access) {
    access.loop_entry = open_entry_[access.unit];
    plan_.accesses.push_back(access);
    return plan_.units[access.unit].last_access = plan_.accesses.size() - 1;
  }

  const Program& program_;
  const Intervals& intervals_;
  SpillPlan& plan_;
  const std::vector<uint32_t> scope_ends_ = find_scope_ends(program_);
  /// For each unit, its LoopEntry for the innermost open loop that has one, or 0.
  std::vector<uint32_t> open_entry_;
  /// Both lists are outermost first.
  std::vector<Scope> scopes_{Scope{}};
  std::vector<OpenLoop> loops_;
  uint32_t position_ = 0;
  uint32_t block_ = 0;
};

/// A counting sort, after which the accesses of each unit lie together.
void group_accesses_by_unit(SpillPlan& plan) {
  std::vector<uint32_t> counts(plan.units.size());
  for (const Access& access : plan.accesses) ++counts[access.unit];
  uint32_t next = 0;
  for (size_t unit = 0; unit < counts.size(); ++unit) {
    plan.units[unit].first_access = next;
    next += std::exchange(counts[unit], next);
    plan.units[unit].last_access = next - 1;
  }
  std::vector<uint32_t> new_index;
  new_index.reserve(plan.accesses.size());
  for (const Access& access : plan.accesses) new_index.push_back(counts[access.unit]++);

  std::vector<Access> grouped(plan.accesses.size());
  std::vector<uint32_t> last_written_in(plan.units.size(), ~0U);
  for (size_t i = 0; i < grouped.size(); ++i) {
    Access& access = grouped[new_index[i]] = plan.accesses[i];
    access.loop_entry = new_index[access.loop_entry];
    access.loop_exit = new_index[access.loop_exit];
    if (access.writes() &&
        std::exchange(last_written_in[access.unit], access.block) != access.block)
      ++plan.units[access.unit].writing_blocks;
  }
  plan.accesses = std::move(grouped);
}

}  // namespace

SpillPlan::SpillPlan(const Program& program, const Intervals& intervals) {
  find_units(program, intervals, *this);
  AccessFinder(program, intervals, *this).run();
  group_accesses_by_unit(*this);
}

std::vector<uint32_t> SpillPlan::evict(uint32_t segment) {
  SpillUnit& unit = units[accesses[segment].unit];
  unit.is_spilled = true;
  std::vector<uint32_t> evicted;
  const auto mark = [&](uint32_t end) {
    if (end == unit.first_access || end > unit.last_access) return;
    if (!std::exchange(accesses[end].follows_eviction, true)) evicted.push_back(end);
  };
  mark(segment);
  for (uint32_t at = segment; is_resident_in_loop(at);) {
    at = accesses[at].loop_entry;
    const uint32_t exit = accesses[at].loop_exit;
    accesses[at].is_evicted_in_loop = accesses[exit].is_evicted_in_loop = true;
    for (const uint32_t end : {at, at + 1, exit, exit + 1}) mark(end);
  }
  return evicted;
}

/// The first range needs no such end: the unit's own writes reach its readers on every path.
void SpillPlan::end_ranges_with_their_scopes() {
  for (const SpillUnit& unit : units) {
    uint32_t scope_end = ~0U;
    for (uint32_t at = unit.first_access; unit.is_spilled && at <= unit.last_access; ++at) {
      Access& access = accesses[at];
      access.follows_eviction |= access.position() >= scope_end;
      if (access.follows_eviction) scope_end = access.scope_end;
    }
  }
}

float SpillPlan::restore_cost(uint32_t segment) const {
  const auto restore = [&](uint32_t at) {
    return accesses[at].role == Role::Write ? 0 : accesses[at].frequency();
  };
  const Access& end = accesses[segment];
  if (!is_resident_in_loop(segment)) return restore(segment);
  // The first eviction in a loop also adds a restore before the first access of each iteration.
  const uint32_t first = end.loop_entry + 1;
  return restore(first) + (segment == first || end.role == Role::LoopExit ? 0 : restore(segment));
}

/// One store follows the definition. A mutable unit has about one in each block that writes it,
/// but none inside a loop that keeps it in registers.
float SpillPlan::store_cost(uint32_t segment) const {
  const Access& end = accesses[segment];
  const SpillUnit& unit = units[end.unit];
  if (!unit.is_mutable) return unit.is_spilled ? 0 : accesses[unit.first_access].frequency();
  if (unit.is_spilled && !is_resident_in_loop(segment)) return 0;
  return end.frequency() * static_cast<float>(std::max(2U, unit.writing_blocks) - 1);
}

uint32_t SpillPlan::end_of_range(uint32_t access) const {
  const SpillUnit& unit = units[accesses[access].unit];
  if (!unit.is_spilled) return unit.last_access;
  while (access < unit.last_access && !accesses[access + 1].follows_eviction) ++access;
  return access;
}

/// It is a counting sort by position.
std::vector<uint32_t> SpillPlan::in_code_order(bool (*is_wanted)(const SpillUnit&)) const {
  std::vector<uint32_t> wanted;
  uint32_t positions = 0;
  for (const SpillUnit& unit : units) {
    if (!is_wanted(unit)) continue;
    for (uint32_t i = std::max(1U, unit.first_access); i <= unit.last_access; ++i) {
      wanted.push_back(i);
      positions = std::max(positions, accesses[i].position() + 1);
    }
  }
  std::vector<uint32_t> next(positions + 1);
  for (const uint32_t i : wanted) ++next[accesses[i].position() + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<uint32_t> order(wanted.size());
  for (const uint32_t i : wanted) order[next[accesses[i].position()]++] = i;
  return order;
}

}  // namespace genvk::codegen
