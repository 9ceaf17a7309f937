// The record of which values leave the registers, and where. Rematerialization, spilling by
// pressure and register assignment all write their decisions here. plan.cpp explains the terms.
#pragma once

#include <cstdint>
#include <vector>

#include "codegen/registers/intervals.h"

namespace genvk::codegen {

/// The registers of a value that are spilled and filled together.
struct SpillUnit {
  ValueId value = 0;
  /// The unit's first register, counted from the start of the value.
  uint16_t first_register = 0;
  uint16_t register_count = 0;
  /// The unit is written in several blocks or iterations.
  bool is_mutable = false;
  /// At least one of the unit's segments is evicted.
  bool is_spilled = false;
  /// The unit is spilled, but is restored by repeating its definition and never goes to memory.
  bool is_rematerialized = false;
  /// The unit's accesses are those from the first to the last, inclusive, in SpillPlan::accesses.
  uint32_t first_access = 0;
  uint32_t last_access = 0;
  /// The number of blocks that write the unit.
  uint32_t writing_blocks = 0;
};

/// All that one instruction does to a unit, or the boundary of a loop that accesses the unit. An
/// access also stands for the segment that leads up to it from the previous access.
struct Access {
  enum class Role : uint8_t {
    Read,
    /// A write that needs none of the old contents.
    Write,
    /// A write that needs the old contents: it reads them, or keeps some lanes or bytes.
    Update,
    /// Just before and just after a loop that accesses a unit which is live on entry to it.
    LoopEntry,
    LoopExit,
  };

  Role role = Role::Read;
  /// The segment that ends here is evicted: the unit is out of the registers during it.
  bool follows_eviction = false;
  /// The unit spends that segment in other registers, and so needs no fill.
  bool is_relocated = false;
  /// For a LoopEntry or a LoopExit: the unit is evicted somewhere in the loop. It is then out of
  /// the registers here too.
  bool is_evicted_in_loop = false;
  /// The number of enclosing loops. A LoopExit counts its own loop, and a LoopEntry does not.
  uint8_t loop_depth = 0;
  /// Once assigned: the number of the register at which the unit starts during this access.
  uint8_t reg = 0;
  /// An index in SpillPlan::units.
  uint32_t unit = 0;
  /// The program points during which the access needs the unit's registers, inclusive.
  uint32_t first_point = 0;
  uint32_t last_point = 0;
  /// The number of the basic block, in the order of the code.
  uint32_t block = 0;
  /// The position of the marker that ends the innermost arm or loop body around the access.
  uint32_t scope_end = 0;
  /// The unit's LoopEntry for the innermost loop around the segment that ends here, or 0.
  uint32_t loop_entry = 0;
  /// For a LoopEntry, the index of the matching LoopExit.
  uint32_t loop_exit = 0;

  /// The index of the instruction.
  uint32_t position() const { return first_point / 2; }
  bool writes() const { return role == Role::Write || role == Role::Update; }
  /// Whether the unit comes back into the registers here.
  bool begins_range() const { return follows_eviction && !is_evicted_in_loop; }
  /// Whether it also needs its contents back, from memory or by rematerialization.
  bool needs_restore() const { return begins_range() && role != Role::Write && !is_relocated; }
  /// Estimated execution frequency: a factor of 8 for each enclosing loop, up to 8 loops.
  float frequency() const {
    return static_cast<float>(1U << 3 * std::min<unsigned>(loop_depth, 8));
  }
};

/// Says that a unit is in other registers from this point on, during a relocated segment. At a read
/// point it moves before the instruction, and at a write point after it.
struct Relocation {
  uint32_t point;
  uint32_t segment;
  uint32_t reg;
};

struct SpillPlan {
  /// Finds the units and their accesses. Nothing is evicted yet.
  SpillPlan(const Program& program, const Intervals& intervals);

  /// Evicts a segment, and those that the invariant on loops then demands. Returns all that were
  /// not evicted before.
  std::vector<uint32_t> evict(uint32_t segment);
  /// Evicts each segment that leaves the arm or loop in which its unit came back into the
  /// registers, since other paths lead to the same access.
  void end_ranges_with_their_scopes();

  /// The restores that evicting a segment adds, each weighed by its frequency.
  float restore_cost(uint32_t segment) const;
  /// The same for the stores, which only the first eviction of a unit adds.
  float store_cost(uint32_t segment) const;
  /// Whether the segment lies in a loop that so far keeps its unit in registers throughout.
  bool is_resident_in_loop(uint32_t segment) const {
    const uint32_t entry = accesses[segment].loop_entry;
    return entry != 0 && !accesses[entry].is_evicted_in_loop;
  }
  /// Whether copies between registers could stand in for the segment's store and fill. Both its
  /// ends must lie in one arm or loop body, and evicting it must take no other segment along.
  bool can_relocate(uint32_t segment) const {
    const Access& from = accesses[segment - 1];
    const Access& to = accesses[segment];
    return from.scope_end == to.scope_end && to.role != Access::Role::Write &&
           !from.is_evicted_in_loop && !to.is_evicted_in_loop && !is_resident_in_loop(segment);
  }
  /// The last access of the range that `access` belongs to.
  uint32_t end_of_range(uint32_t access) const;
  /// The accesses of the units that pass the test, in the order of the code.
  std::vector<uint32_t> in_code_order(bool (*is_wanted)(const SpillUnit&)) const;

  /// Entry 0 of both lists is a dummy, so that index 0 can mean "none".
  std::vector<SpillUnit> units{SpillUnit{}};
  std::vector<Access> accesses{Access{}};
  /// The unit of each vreg. It is 0 for the thread's initial registers, which are never spilled.
  std::vector<uint32_t> unit_of;
  /// In the order of their points.
  std::vector<Relocation> relocations;
};

}  // namespace genvk::codegen
