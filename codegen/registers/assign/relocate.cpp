// Keeps evicted segments in registers after all, by copying them from one free place to the next.
//
// Assignment evicts a segment when no single place is free for all of it. Yet unless the pressure
// is too high, some place is free at each of its points. So once every range is placed, this step
// covers the segment with a chain of stays, each as long as it can be, and a few `mov` instructions
// replace the store and the fill:
//
//   r10 = ...          r10 is needed by another value from 3 on. r20 is free up to 6,
//   mov r20, r10       and r30 from 5 on.
//   ...
//   mov r30, r20
//   use r30
//
// Invariant: both ends of the segment, and each copy, lie in one arm or loop body and in nothing
// nested. So the copies run exactly when both accesses do. At the point of a copy, both its source
// and its destination are taken, so copies at one point need no order among them.
#include <algorithm>
#include <vector>

#include "codegen/registers/assign/assignment.h"

namespace genvk::codegen {

namespace {

/// A longer chain would cost about as much as the store and the fill.
constexpr size_t kMaxStays = 5;
/// The search visits each point at most this often on average, which keeps it linear. The chains
/// that succeed cannot take more, since each holds a register at its points.
constexpr size_t kVisitsPerPoint = hw::kRegisterCount;

/// For each instruction, the number of constructs around the place just before it.
std::vector<uint32_t> find_depths(const Program& program) {
  std::vector<uint32_t> depths;
  uint32_t depth = 0;
  for (const Instruction& inst : program.instructions) {
    depths.push_back(depth);
    depth += inst.kind == Kind::If || inst.kind == Kind::Loop;
    depth -= inst.kind == Kind::EndIf || inst.kind == Kind::EndLoop;
  }
  return depths;
}

class Relocator {
 public:
  explicit Relocator(Assignment& assignment)
      : assignment_(assignment), plan_(assignment.plan.value()) {}

  void relocate(uint32_t segment) {
    from_ = &plan_.accesses[segment - 1];
    to_ = &plan_.accesses[segment];
    const SpillUnit& unit = plan_.units[to_->unit];
    first_vreg_ = assignment_.intervals.vregs.first_of(unit.value) + unit.first_register;
    count_ = unit.register_count;
    // A value that an instruction only reads can be copied before it, and any other only after.
    uint32_t point = from_->role == Access::Role::Read ? from_->first_point : from_->last_point;
    std::vector<Stay> stays;
    for (; point != to_->first_point; point = stays.back().span.last) {
      const Stay stay = longest_stay(point);
      if (stay.span.empty() || stays.size() == kMaxStays) return undo(stays);
      for_each_register(stay, [&](uint32_t reg, uint32_t vreg, Span span) {
        assignment_.file.take(reg, 1, {span, vreg});
      });
      stays.push_back(stay);
    }
    stays.push_back({to_->reg, {point, point}});
    for (const Stay& stay : stays)
      plan_.relocations.push_back({stay.span.first, segment, stay.reg});
    plan_.accesses[segment].is_relocated = true;
  }

 private:
  struct Stay {
    uint32_t reg = 0;
    Span span{1, 0};
  };

  bool is_live(uint32_t vreg) const {
    return assignment_.intervals.begin[vreg] <= from_->last_point &&
           assignment_.intervals.end[vreg] >= to_->first_point;
  }

  /// The registers at which the unit could start at this point. At the two ends, those that it has
  /// there are among them.
  RegisterSet starts_at(uint32_t point) const {
    const RegisterSet free = ~(assignment_.reserved | assignment_.file.taken({point, point}));
    RegisterSet starts = registers_between(0, hw::kRegisterCount - count_ + 1);
    for (uint32_t i = 0; i < count_; ++i) {
      if (is_live(first_vreg_ + i)) starts &= free >> i;
    }
    if (point <= from_->last_point) starts |= RegisterSet{1} << from_->reg;
    if (point == to_->first_point) starts |= RegisterSet{1} << to_->reg;
    return starts;
  }

  /// The stay from `first` on that reaches the furthest point at which a copy may stand.
  Stay longest_stay(uint32_t first) {
    Span span{1, 0};
    RegisterSet reaching = 0;
    RegisterSet starts = starts_at(first);
    for (uint32_t point = first + 1; point <= to_->first_point && visits_left_ > 0; ++point) {
      --visits_left_;
      starts &= starts_at(point);
      if (starts == 0) break;
      if (point != read_point(point / 2) || depths_[point / 2] != depths_[to_->position()])
        continue;
      span = {first, point};
      reaching = starts;
    }
    // Either of these places saves a copy.
    for (const uint32_t reg : {to_->reg, from_->reg}) {
      if ((reaching >> reg & 1) != 0) return {reg, span};
    }
    return {reaching == 0 ? 0 : lowest_register(reaching), span};
  }

  /// Visits what the stay takes beyond what the ranges at the two ends have already.
  template <typename Visit>
  void for_each_register(Stay stay, Visit visit) const {
    if (stay.reg == from_->reg) stay.span.first = std::max(stay.span.first, from_->last_point + 1);
    if (stay.reg == to_->reg) stay.span.last = std::min(stay.span.last, to_->first_point - 1);
    for (uint32_t i = 0; i < count_ && !stay.span.empty(); ++i) {
      if (is_live(first_vreg_ + i)) visit(stay.reg + i, first_vreg_ + i, stay.span);
    }
  }

  void undo(const std::vector<Stay>& stays) {
    for (const Stay& stay : stays) {
      for_each_register(stay, [&](uint32_t reg, uint32_t vreg, Span span) {
        assignment_.file.release(reg, vreg, span);
      });
    }
  }

  Assignment& assignment_;
  SpillPlan& plan_;
  const std::vector<uint32_t> depths_ = find_depths(assignment_.program);
  /// Once these are used up, the remaining segments go through memory.
  size_t visits_left_ = kVisitsPerPoint * read_point(depths_.size());
  /// The two ends of the current segment, and its unit's vregs.
  const Access* from_ = nullptr;
  const Access* to_ = nullptr;
  uint32_t first_vreg_ = 0;
  uint32_t count_ = 0;
};

}  // namespace

void relocate_segments(Assignment& assignment) {
  SpillPlan& plan = assignment.plan.value();
  std::vector<uint32_t>& segments = assignment.displaced;
  std::erase_if(segments, [&](uint32_t segment) { return !plan.can_relocate(segment); });
  std::ranges::stable_sort(segments, std::greater{},
                           [&](uint32_t segment) { return plan.accesses[segment].loop_depth; });
  Relocator relocator(assignment);
  for (const uint32_t segment : segments) relocator.relocate(segment);
  std::ranges::stable_sort(plan.relocations, {}, &Relocation::point);
}

}  // namespace genvk::codegen
