// The spiller's decisions: which values leave the registers, and where. spill_plan.cpp makes them
// and explains the terms. spill.cpp carries them out.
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
  /// The unit is written in several blocks or iterations, so a copy of it can go stale.
  bool is_mutable = false;
  /// At least one of the unit's segments is evicted.
  bool is_spilled = false;
  /// The unit is spilled, but is restored by repeating its definition and never goes to memory.
  bool is_rematerialized = false;
  /// The definition of a rematerialized unit reads this one, which therefore must not be spilled.
  bool is_pinned = false;
  /// The ends of the unit's list of accesses, as indices in SpillPlan::accesses.
  uint32_t first_access = 0;
  uint32_t last_access = 0;
  /// The number of blocks that access the unit.
  uint32_t block_count = 0;
};

/// A read or write of a unit, or the boundary of a loop that has one. An access also stands for the
/// segment of the unit's live range that leads up to it from the previous access.
struct Access {
  enum class Role : uint8_t {
    Read,
    /// A write that needs none of the old contents.
    Write,
    /// A write that keeps some lanes or bytes, and so needs the old contents.
    PartialWrite,
    /// Just before and just after a loop that accesses a unit which is live on entry to it.
    LoopEntry,
    LoopExit,
  };

  Role role = Role::Read;
  /// The segment that ends here is evicted: the unit is out of the registers during it.
  bool follows_eviction = false;
  /// For a LoopEntry: the unit is evicted somewhere in the loop, and so each iteration begins with
  /// the unit out of the registers.
  bool is_evicted_in_loop = false;
  /// The number of enclosing loops. A LoopExit counts its own loop, and a LoopEntry does not.
  uint8_t loop_depth = 0;
  /// An index in SpillPlan::units.
  uint32_t unit = 0;
  /// The index of the instruction.
  uint32_t position = 0;
  /// The number of the basic block, in the order of the code.
  uint32_t block = 0;
  /// The unit's next access, or 0.
  uint32_t next = 0;
  /// The unit's LoopEntry for the innermost loop around the segment that ends here, or 0.
  uint32_t loop_entry = 0;
  /// For a LoopEntry, the index of the matching LoopExit.
  uint32_t loop_exit = 0;
};

struct SpillPlan {
  /// Evicts segments until about `max_live_bytes` are live at each instruction.
  SpillPlan(const Program& program, const Intervals& intervals, uint32_t max_live_bytes);

  /// Entry 0 of both lists is a dummy, so that index 0 can mean "none".
  std::vector<SpillUnit> units{SpillUnit{}};
  std::vector<Access> accesses{Access{}};
  /// The unit of each vreg. It is 0 for the thread's initial registers, which are never spilled.
  std::vector<uint32_t> unit_of;
};

}  // namespace genvk::codegen
