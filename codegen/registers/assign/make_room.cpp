// What register assignment does when a range finds no free place. spill/plan.cpp has the terms.
//
// That happens when the pressure is too high, or when the free registers are not side by side. Of
// these three steps, the first that applies is taken:
//
//   1. Evict others. If the tenants of some place make no access while the range needs it, their
//      segments there are evicted. The cheapest such place wins, unless step 2 is much cheaper.
//   2. Split the range, by evicting one of its own segments. The parts are placed in their turn.
//   3. Rearrange. The range is a single instruction's operand, and the other operands are in its
//      way. Everything is evicted around that instruction, and its operands are placed afresh.
//
// This cannot fail. Steps 1 and 3 place the range, and step 2 ends, as there are only so many
// segments. Step 3 has room because allocate.cpp leaves a run of registers to the ranges in which
// the operands of any one instruction fit side by side.
#include <algorithm>
#include <limits>
#include <vector>

#include "codegen/registers/assign/assignment.h"
#include "support/invariant.h"

namespace genvk::codegen {

namespace {

constexpr float kImpossible = std::numeric_limits<float>::infinity();
/// A split may not be enough, so evicting others is preferred up to this many times its cost.
constexpr float kSplitPenalty = 2;
/// The cost of a segment that copies will probably keep in registers, beside one in memory.
constexpr float kRelocationCost = 0.3F;
/// A range with more accesses than this is split in its middle half, which bounds the total work.
constexpr uint32_t kFewAccesses = 32;

class RoomMaker {
 public:
  explicit RoomMaker(Assignment& assignment)
      : assignment_(assignment), plan_(assignment.plan.value()), file_(assignment.file) {}

  void run(Range range, const Shape& shape, std::vector<Range>& unplaced) {
    const uint32_t own = best_split(range);
    const Place place = cheapest_place(shape);
    if (place.cost != kImpossible && (own == 0 || place.cost <= kSplitPenalty * cost_of(own))) {
      for (const uint32_t segment : place.victims) evict_placed(segment);
      assignment_.place(range, shape, place.reg);
    } else if (own != 0) {
      for (const uint32_t segment : evict(own)) {
        if (plan_.accesses[segment].begins_range()) unplaced.push_back({range.value, segment});
      }
      unplaced.push_back(range);
    } else {
      rearrange(range, shape.hull.first / 2);
    }
  }

 private:
  struct Place {
    uint32_t reg = 0;
    float cost = kImpossible;
    /// The segments that must be evicted.
    std::vector<uint32_t> victims;
  };

  const SpillUnit& unit_of(uint32_t access) const {
    return plan_.units[plan_.accesses[access].unit];
  }

  /// Even an eviction that adds no message has a small cost, so that fewer are preferred.
  float cost_of(uint32_t segment) const {
    constexpr float kLeast = 0.1F;
    const float messages = plan_.restore_cost(segment) + plan_.store_cost(segment);
    return (kLeast + messages * (plan_.can_relocate(segment) ? kRelocationCost : 1)) *
           static_cast<float>(unit_of(segment).register_count);
  }

  /// The range's segment that is longest for its cost, or 0 if it has none.
  uint32_t best_split(Range range) const {
    uint32_t best = 0;
    float best_gain = -1;
    assignment_.for_each_unit(range, [&](uint32_t first, uint32_t last) {
      const uint32_t skipped = last - first > kFewAccesses ? (last - first) / 4 : 0;
      for (uint32_t segment = first + skipped + 1; segment <= last - skipped; ++segment) {
        const uint32_t length =
            plan_.accesses[segment].first_point - plan_.accesses[segment - 1].last_point;
        const float gain = static_cast<float>(length) / cost_of(segment);
        if (gain <= best_gain) continue;
        best = segment;
        best_gain = gain;
      }
    });
    return best;
  }

  /// The first access of the vreg's unit that does not end before the point.
  uint32_t access_from(uint32_t vreg, uint32_t point) const {
    const SpillUnit& unit = plan_.units[plan_.unit_of[vreg]];
    const auto begin = plan_.accesses.begin();
    return std::ranges::lower_bound(begin + unit.first_access, begin + unit.last_access, point, {},
                                    &Access::last_point) -
           begin;
  }

  /// Adds the segment that holds the tenancy to the victims. Returns false if there is none,
  /// because the tenant is fixed or makes an access meanwhile.
  bool add_victim(Tenancy tenancy, Place& place) const {
    if (tenancy.vreg == Tenancy::kFixed) return false;
    const uint32_t segment = access_from(tenancy.vreg, tenancy.span.first);
    if (plan_.accesses[segment].first_point <= tenancy.span.last) return false;
    if (std::ranges::count(place.victims, segment) == 0) {
      place.victims.push_back(segment);
      place.cost += cost_of(segment);
    }
    return true;
  }

  Place cheapest_place(const Shape& shape) {
    Place best;
    Place place;
    for (RegisterSet starts = shape.starts; starts != 0; starts &= starts - 1) {
      place.reg = lowest_register(starts);
      place.cost = 0;
      place.victims.clear();
      bool is_best = true;
      for (uint32_t i = 0; is_best && i < shape.spans.size(); ++i) {
        if (shape.spans[i].empty()) continue;
        is_best = (assignment_.reserved >> (place.reg + i) & 1) == 0 &&
                  file_.all_tenancies(place.reg + i, shape.spans[i], [&](Tenancy tenancy) {
                    return add_victim(tenancy, place) && place.cost < best.cost;
                  });
      }
      if (is_best) best = place;
    }
    return best;
  }

  std::vector<uint32_t> evict(uint32_t segment) {
    if (!plan_.accesses[segment].follows_eviction) assignment_.displaced.push_back(segment);
    return plan_.evict(segment);
  }

  /// Frees the registers that the access's unit has during the span.
  void release(uint32_t access, Span span) {
    const SpillUnit& unit = unit_of(access);
    const uint32_t first = assignment_.intervals.vregs.first_of(unit.value) + unit.first_register;
    for (uint32_t i = 0; i < unit.register_count; ++i)
      file_.release(plan_.accesses[access].reg + i, first + i, span);
  }

  /// Evicts a segment of a range that has its place. The parts that are left stay in that place.
  void evict_placed(uint32_t segment) {
    for (const uint32_t evicted : evict(segment)) {
      const Access& before = plan_.accesses[evicted - 1];
      const Access& after = plan_.accesses[evicted];
      release(evicted, {before.is_evicted_in_loop ? before.first_point : before.last_point + 1,
                        after.is_evicted_in_loop ? after.last_point : after.first_point - 1});
    }
  }

  void rearrange(Range range, uint32_t position) {
    const Span instruction{read_point(position), write_point(position)};
    std::vector<uint32_t> tenants;
    for (uint32_t reg = 0; reg < hw::kRegisterCount; ++reg) {
      file_.all_tenancies(reg, instruction, [&](Tenancy tenancy) {
        if (tenancy.vreg != Tenancy::kFixed)
          tenants.push_back(access_from(tenancy.vreg, instruction.first));
        return true;
      });
    }
    std::vector<Range> operands{range};
    for (const uint32_t access : tenants) {
      const SpillUnit& unit = unit_of(access);
      if (access != unit.first_access) evict_placed(access);
      if (plan_.accesses[access].position() != position) continue;
      if (access != unit.last_access) evict_placed(access + 1);
      release(access, instruction);
      const Range operand{unit.value, access == unit.first_access ? 0 : access};
      if (std::ranges::count(operands, operand) == 0) operands.push_back(operand);
    }
    Shape shape;
    for (const Range operand : operands) {
      assignment_.find_shape(operand, shape);
      const RegisterSet free = assignment_.free_starts(shape);
      invariant(free != 0, "the operands of one instruction fit side by side");
      assignment_.place(operand, shape, lowest_register(free));
    }
  }

  Assignment& assignment_;
  SpillPlan& plan_;
  RegisterFile& file_;
};

}  // namespace

void make_room(Assignment& assignment, Range range, const Shape& shape,
               std::vector<Range>& unplaced) {
  RoomMaker(assignment).run(range, shape, unplaced);
}

}  // namespace genvk::codegen
