// The state of register assignment, and the steps that allocate.cpp takes on it.
#pragma once

#include <optional>
#include <vector>

#include "codegen/registers/assign/register_file.h"
#include "codegen/registers/passes.h"
#include "codegen/registers/spill/plan.h"

namespace genvk::codegen {

/// A stretch of a value's life that gets one place in the register file.
struct Range {
  ValueId value = 0;
  /// The access at which an evicted unit comes back. With 0, this is the value's first range, in
  /// which all its units lie side by side, each until its first eviction.
  uint32_t access = 0;

  bool operator==(const Range&) const = default;
};

/// What a range needs: consecutive registers, each for a span of its own.
struct Shape {
  uint32_t first_vreg = 0;
  /// One for each register. A register whose vreg is dead throughout has an empty span.
  std::vector<Span> spans;
  /// From the first point of any register to the last. It is empty if no register is needed.
  Span hull;
  /// The registers at which the range may start, given its size and alignment.
  RegisterSet starts = 0;
};

class Assignment {
 public:
  Assignment(Program& program, const Intervals& intervals)
      : program(program), intervals(intervals), file(2 * program.instructions.size()) {}

  /// Overwrites `shape`, whose storage is reused.
  void find_shape(Range range, Shape& shape) const;
  /// The registers at which the shape can start now, if each register must also be free for this
  /// many points before and after its span.
  RegisterSet free_starts(const Shape& shape, uint32_t margin = 0) const;
  /// A quick subset of those, for which all the registers are free around the shape's hull.
  RegisterSet idle_starts(const Shape& shape, uint32_t margin) const;
  void place(Range range, const Shape& shape, uint32_t reg);

  /// Calls `visit(first, last)` with the accesses of each of the range's units. It needs the plan.
  template <typename Visit>
  void for_each_unit(Range range, Visit visit) const {
    if (range.access != 0) return visit(range.access, plan->end_of_range(range.access));
    const uint32_t first = plan->unit_of[intervals.vregs.first_of(range.value)];
    for (uint32_t unit = first; unit < plan->units.size() && plan->units[unit].value == range.value;
         ++unit) {
      visit(plan->units[unit].first_access, plan->end_of_range(plan->units[unit].first_access));
    }
  }
  /// Notes in the plan's accesses that the range starts at `reg`.
  void record(Range range, uint32_t reg);

  Program& program;
  const Intervals& intervals;
  RegisterFile file;
  /// The registers that no range may take.
  RegisterSet reserved = 0;
  /// It is made only once something must be evicted.
  std::optional<SpillPlan> plan;
  /// The segments that were evicted for want of a place, rather than by pressure.
  std::vector<uint32_t> displaced;
  /// For each value, whether its first range has registers.
  std::vector<bool> is_placed = std::vector<bool>(program.values.size());
};

/// Gives the values that are smaller than a register their addresses, in the registers from `first`
/// to before `end`. One that finds no room there is padded to a whole register, and left unplaced.
/// Returns whether any was.
bool place_small_values(Program& program, const Intervals& intervals, RegisterFile& file,
                        uint32_t first, uint32_t end);

/// Chooses among the free places of a range.
class Preferences {
 public:
  explicit Preferences(const Assignment& assignment);

  /// Returns the first register, or nothing if no place is free.
  std::optional<uint32_t> choose(Range range, const Shape& shape) const;

 private:
  /// Names a register of another value that an instruction accesses together with one of this.
  struct Partner {
    ValueId value = 0;
    /// Both are counted from the start of their values.
    uint16_t own_register = 0;
    uint16_t other_register = 0;
  };
  struct Partners {
    /// The other side of a copy.
    Partner copy;
    /// The other factor in the first multiply-add that reads the value, and in the last.
    std::array<Partner, 2> factors;
  };

  RegisterSet calm_starts(const Shape& shape) const;
  uint32_t register_of(const Partner& partner) const;

  const Assignment& assignment_;
  const HighPressure crowded_;
  std::vector<Partners> partners_;
};

/// Deals with a range that has no free place: evicts others and places it, or splits it. Appends to
/// `unplaced` the ranges that then need a place. It needs the plan.
void make_room(Assignment& assignment, Range range, const Shape& shape,
               std::vector<Range>& unplaced);

/// Once all ranges are placed, keeps displaced segments in whatever registers are still free.
void relocate_segments(Assignment& assignment);

}  // namespace genvk::codegen
