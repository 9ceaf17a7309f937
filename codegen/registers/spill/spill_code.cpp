// Inserts the spill code, once the plan (plan.cpp) is final and each access has its registers.
//
// Each spilled unit gets a slot in scratch space. Its first range keeps the original value. Each
// later range becomes a new value, a "copy", to which the operands are renamed:
//
//   %1 = math ...                  %1 = math ...
//                                  store slot 0, %1
//   (%1 is evicted here)    =>     ...
//                                  %7 = fill slot 0
//   %2 = add %1, %1                %2 = add %7, %7
//   %3 = mul %1, %2                %3 = mul %7, %2
//
// Invariant: if a unit may be filled later, its slot is up to date at the end of each block,
// except inside a loop that keeps the unit in registers throughout. So a fill is right on any path.
//
// Stores and fills move whole registers and ignore the execution mask. Inactive lanes keep their
// contents because the plan makes a write that must not disturb them an Update: fill, write, store.
#include <algorithm>
#include <functional>
#include <map>
#include <queue>
#include <span>
#include <utility>

#include "codegen/registers/spill/scratch_messages.h"
#include "codegen/registers/spill/spill.h"

namespace genvk::codegen {

namespace {

using Role = Access::Role;

/// Marks the accesses of a spilled unit that a store must follow. It walks backwards, and takes a
/// loop that keeps the unit in registers as one step, with its store at the LoopExit.
void find_stores(const SpillPlan& plan, const SpillUnit& unit, std::vector<bool>& is_stored) {
  const bool is_ever_filled =
      std::any_of(&plan.accesses[unit.first_access], &plan.accesses[unit.last_access] + 1,
                  std::mem_fn(&Access::needs_restore));
  // Whether any later access may fill the unit, and whether one may do so before another store.
  bool is_filled_later = false;
  bool needs_slot = false;
  for (uint32_t at = unit.last_access; at >= unit.first_access; --at) {
    const Access& last = plan.accesses[at];
    if (at != unit.last_access && plan.accesses[at + 1].block != last.block)
      needs_slot = is_filled_later;
    const bool is_loop = last.role == Role::LoopExit && !last.is_evicted_in_loop;
    const uint32_t first = is_loop ? last.loop_entry : at;
    if (std::any_of(&plan.accesses[first], &last + 1, std::mem_fn(&Access::writes)))
      is_stored[at] = std::exchange(needs_slot, false);
    // The exit of any other loop stands for its back edge too, which leads to earlier fills.
    if (plan.accesses[first].needs_restore() || (last.is_evicted_in_loop && is_ever_filled))
      needs_slot = is_filled_later = true;
    at = first;
  }
}

/// A linear scan over the units that are filled, which returns the slot of each. A unit reuses a
/// slot of its own size whose previous owner's life has ended, and otherwise scratch space grows.
std::vector<uint32_t> assign_slots(Program& program, const Intervals& intervals,
                                   const SpillPlan& plan) {
  std::vector<uint32_t> spilled;
  for (const Access& access : plan.accesses) {
    if (access.needs_restore() && (spilled.empty() || spilled.back() != access.unit))
      spilled.push_back(access.unit);
  }
  const auto start = [&](uint32_t unit) { return intervals.start[plan.units[unit].value]; };
  std::ranges::stable_sort(spilled, {}, start);

  // (the end of the latest owner's interval, the slot). The earliest end is on top of each queue.
  using Slot = std::pair<uint32_t, uint32_t>;
  std::map<uint32_t, std::priority_queue<Slot, std::vector<Slot>, std::greater<>>> slots_by_size;
  std::vector<uint32_t> slot_of(plan.units.size());
  for (const uint32_t index : spilled) {
    const SpillUnit& unit = plan.units[index];
    auto& slots = slots_by_size[unit.register_count];
    if (!slots.empty() && slots.top().first < start(index)) {
      slot_of[index] = slots.top().second;
      slots.pop();
    } else {
      slot_of[index] = program.spill_bytes / kRegisterBytes;
      program.spill_bytes += unit.register_count * kRegisterBytes;
    }
    slots.emplace(intervals.last_end(unit.value), slot_of[index]);
  }
  return slot_of;
}

class SpillWriter {
 public:
  SpillWriter(Program& program, const Intervals& intervals, const SpillPlan& plan, uint32_t staging,
              const hw::Traits& traits)
      : program_(program),
        intervals_(intervals),
        plan_(plan),
        messages_(program, build_, staging, traits) {}

  void run() {
    for (const SpillUnit& unit : plan_.units) {
      if (unit.is_spilled) find_stores(plan_, unit, is_stored_);
    }
    const std::vector<uint32_t> order =
        plan_.in_code_order([](const SpillUnit& unit) { return unit.is_spilled; });
    auto next = order.begin();
    output_.reserve(program_.instructions.size() + order.size());
    for (uint32_t position = 0; position < program_.instructions.size(); ++position) {
      const auto first = next;
      while (next != order.end() && plan_.accesses[*next].position() == position) ++next;
      rewrite(position, {first, next});
    }
    program_.instructions = std::move(output_);
  }

 private:
  /// Emits one instruction with the fills before it and the stores after it. `accesses` are those
  /// that it makes to spilled units.
  void rewrite(uint32_t position, std::span<const uint32_t> accesses) {
    Instruction inst = program_.instructions[position];
    build_.set_line(inst.line);
    // A unit arrives for this instruction before it leaves for the next.
    const std::span<const Relocation> before = take_relocations(read_point(position));
    const auto is_leaving = [&](const Relocation& relocation) {
      return plan_.accesses[relocation.segment - 1].position() == position;
    };
    for (const Relocation& relocation : before) {
      if (!is_leaving(relocation)) relocate(relocation);
    }
    for (const uint32_t index : accesses) {
      const Access& access = plan_.accesses[index];
      if (access.begins_range() && !access.is_relocated) make_copy(access.unit, access.reg);
      if (!access.needs_restore()) continue;
      for_each_live_run(
          access.unit, read_point(position), read_point(position),
          [&](uint32_t slot, Operand run) { messages_.fill(slot, renamed(run, access.unit)); });
    }
    for_each_value_operand(inst, [&](Operand& operand) {
      const auto vregs = intervals_.vregs.of(operand, inst.lanes);
      if (!vregs.empty()) operand = renamed(operand, plan_.unit_of[vregs.front()]);
    });
    for (const Relocation& relocation : before) {
      if (is_leaving(relocation)) relocate(relocation);
    }
    output_.push_back(inst);
    for (const uint32_t index : accesses) {
      if (!is_stored_[index]) continue;
      const uint32_t unit = plan_.accesses[index].unit;
      for_each_live_run(
          unit, write_point(position), write_point(position) + 1,
          [&](uint32_t slot, Operand run) { messages_.store(slot, renamed(run, unit)); });
    }
    for (const Relocation& relocation : take_relocations(write_point(position)))
      relocate(relocation);
  }

  std::span<const Relocation> take_relocations(uint32_t point) {
    const auto first = next_relocation_;
    while (next_relocation_ != plan_.relocations.end() && next_relocation_->point == point)
      ++next_relocation_;
    return {first, next_relocation_};
  }

  /// Copies a unit to its next registers, unless it is there already. An instruction moves at most
  /// two registers.
  void relocate(const Relocation& relocation) {
    const Access& to = plan_.accesses[relocation.segment];
    const Operand from = renamed(start_of(to.unit), to.unit);
    if (program_.value_of(from).address + from.offset == relocation.reg * kRegisterBytes) return;
    make_copy(to.unit, relocation.reg);
    const uint32_t first = plan_.accesses[relocation.segment - 1].last_point;
    for_each_live_run(to.unit, first, to.first_point, [&](uint32_t /*slot*/, Operand run) {
      const Operand dst = renamed(run, to.unit).with_extent(0);
      for (uint32_t done = 0; done < run.extent; done += 2 * kRegisterBytes) {
        build_.move(all_lanes(std::min(run.extent - done, 2 * kRegisterBytes) / 4),
                    dst.plus_bytes(done), from.plus_bytes(dst.offset + done));
      }
    });
  }

  /// Begins a new value for the unit at a register. The allocation checker follows such a copy back
  /// to the registers that it stands for.
  void make_copy(uint32_t unit_index, uint32_t reg) {
    const SpillUnit& unit = plan_.units[unit_index];
    const unsigned alignment = program_.values[unit.value].alignment;
    const bool is_aligned = reg * kRegisterBytes % alignment == 0;
    copies_[unit_index] =
        program_.add({.size = static_cast<uint16_t>(unit.register_count * kRegisterBytes),
                      .alignment = static_cast<uint8_t>(is_aligned ? alignment : kRegisterBytes),
                      .definition = Definition::Pieces,
                      .address = static_cast<uint16_t>(reg * kRegisterBytes),
                      .original_register = unit.first_register,
                      .original = unit.value});
  }

  /// The unit's dwords in the original value.
  Operand start_of(uint32_t unit) const {
    return region(plan_.units[unit].value, Type::UD, 4)
        .plus_bytes(plan_.units[unit].first_register * kRegisterBytes);
  }

  /// Points an operand that lies in a unit at the same bytes of the unit's current range.
  Operand renamed(Operand operand, uint32_t unit) const {
    if (copies_[unit] == 0) return operand;
    operand.value = copies_[unit];
    operand.offset -= plan_.units[unit].first_register * kRegisterBytes;
    return operand;
  }

  /// Calls `visit(slot, operand)` for each run of the unit's vregs that are live from point `first`
  /// to point `last`. The registers of the others may belong to another value.
  template <typename Visit>
  void for_each_live_run(uint32_t unit_index, uint32_t first, uint32_t last, Visit visit) const {
    const SpillUnit& unit = plan_.units[unit_index];
    const uint32_t base = intervals_.vregs.first_of(unit.value) + unit.first_register;
    const auto is_live = [&](uint32_t i) {
      return intervals_.begin[base + i] <= first && intervals_.end[base + i] >= last;
    };
    for (uint32_t i = 0; i < unit.register_count; ++i) {
      const uint32_t from = i;
      while (i < unit.register_count && is_live(i)) ++i;
      if (i == from) continue;
      visit(slots_[unit_index] + from, start_of(unit_index)
                                           .plus_bytes(from * kRegisterBytes)
                                           .with_extent((i - from) * kRegisterBytes));
    }
  }

  Program& program_;
  const Intervals& intervals_;
  const SpillPlan& plan_;
  /// For each unit, its slot and its current copy. That is 0 during its first range.
  const std::vector<uint32_t> slots_ = assign_slots(program_, intervals_, plan_);
  std::vector<ValueId> copies_ = std::vector<ValueId>(plan_.units.size());
  /// For each access, whether a store follows it.
  std::vector<bool> is_stored_ = std::vector<bool>(plan_.accesses.size());
  std::vector<Relocation>::const_iterator next_relocation_ = plan_.relocations.begin();
  std::vector<Instruction> output_;
  Builder build_{program_, output_};
  ScratchMessages messages_;
};

}  // namespace

void insert_spill_code(Program& program, const Intervals& intervals, const SpillPlan& plan,
                       uint32_t staging, const hw::Traits& traits) {
  if (std::ranges::any_of(plan.units, &SpillUnit::is_spilled))
    SpillWriter(program, intervals, plan, staging, traits).run();
}

}  // namespace genvk::codegen
