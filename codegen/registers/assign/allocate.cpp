// Register allocation: gives every value an address in the register file, 128 registers of 32
// bytes, and spills what does not fit. It runs once, and cannot fail.
//
// The input is a scheduled program whose values each have a size and an alignment. A value of
// several registers needs consecutive ones, each for its own live interval. Think of packing shapes
// into a strip of registers by time. The steps are:
//
//   1. The values that the thread starts with keep their registers. Values smaller than a register
//      share a pool above them (small_values.cpp). Neither kind is ever evicted.
//   2. If the pressure exceeds the file, segments of live ranges are evicted until it does not
//      (spill/evict.cpp). That splits the spilled values into several ranges.
//   3. Priority-based colouring (Chow and Hennessy): from the hardest range to the easiest, each
//      takes a free place (preferences.cpp). One that finds none evicts others, or is split
//      (make_room.cpp).
//   4. What step 3 evicted moves through free registers instead, where it can (relocate.cpp).
//   5. The copies, stores and fills are inserted (spill/spill_code.cpp). They need no further
//      registers.
//
// Example, with three registers: a is live at points 0-3, b at 1-9, and c, of two registers, at
// 5-9. In the order of the code, a would take r0 and b r1, which leaves c no pair. Here c is the
// hardest and takes r0-r1, then b takes r2, and a takes r0.
//
// Invariant: between the pool and the staging registers lies a run that holds nothing fixed, and in
// which the operands of any one instruction fit side by side.
#include <algorithm>
#include <bit>
#include <vector>

#include "codegen/registers/assign/assignment.h"
#include "codegen/registers/passes.h"
#include "codegen/registers/spill/spill.h"

namespace genvk::codegen {

namespace {

/// The registers that eviction by pressure leaves for fragmentation.
constexpr uint32_t kSlackRegisters = 3;

/// The registers in which the operands of any one instruction fit, however each must be aligned.
uint32_t room_for_operands(const Program& program) {
  uint32_t room = 0;
  for (const Instruction& inst : program.instructions) {
    uint32_t registers = 0;
    for_each_value_operand(inst, [&](const Operand& operand) {
      const Value& value = program.value_of(operand);
      if (value.definition != Definition::Arrives && !value.is_flag)
        registers += registers_for(value.size) + registers_for(value.alignment) - 1;
    });
    room = std::max(room, registers);
  }
  return room;
}

class Allocator {
 public:
  Allocator(Program& program, const hw::Traits& traits) : program_(program), traits_(traits) {}

  uint32_t run(RegisterLimits limits) {
    place_fixed_values(limits.assignable);
    if (intervals_.peak > limits.live * kRegisterBytes) {
      begin_spilling();
      const uint32_t lost = staging_registers(traits_) + kSlackRegisters;
      evict_to_limit(*assignment_.plan, program_, intervals_,
                     std::min(limits.live, hw::kRegisterCount - lost),
                     Rematerialization::Forbidden);
    }
    for (const Range range : ranges_by_difficulty()) {
      unplaced_.push_back(range);
      while (!unplaced_.empty()) place_next();
    }
    if (!assignment_.plan) return registers_for(intervals_.peak);
    assignment_.plan->end_ranges_with_their_scopes();
    relocate_segments(assignment_);
    insert_spill_code(program_, intervals_, *assignment_.plan, staging_, traits_);
    return std::min(registers_for(Intervals(program_).peak), hw::kRegisterCount);
  }

 private:
  /// The thread's payload lies at the bottom of the file, and what ends the thread at the top.
  void place_fixed_values(uint32_t assignable) {
    uint32_t bottom = 0;
    uint32_t top = hw::kRegisterCount;
    for (ValueId id = 1; id < program_.values.size(); ++id) {
      const Value& value = program_.values[id];
      if (value.definition != Definition::Arrives) continue;
      uint32_t reg = value.address / kRegisterBytes;
      const bool is_high = reg >= hw::kFirstEndOfThreadRegister;
      if (is_high) top = std::min(top, reg);
      for (const uint32_t vreg : intervals_.vregs.of(id))
        assignment_.file.take(reg++, 1, {{0, intervals_.end[vreg]}});
      if (!is_high) bottom = std::max(bottom, reg);
      assignment_.is_placed[id] = true;
    }
    staging_ = top - staging_registers(traits_);
    const uint32_t room = room_for_operands(program_);
    const uint32_t end = std::min(staging_, bottom + std::max(assignable, room));
    assignment_.reserved = registers_between(end, staging_);
    const uint32_t pool_end = end - std::min(end, room);
    if (place_small_values(program_, intervals_, assignment_.file, bottom, pool_end))
      intervals_ = Intervals(program_);
  }

  /// Makes the plan, and sets the staging registers aside. Until now they were free for any value,
  /// so that a program which fits can use the whole file.
  void begin_spilling() {
    assignment_.plan.emplace(program_, intervals_);
    const RegisterSet staging = registers_between(staging_, staging_ + staging_registers(traits_));
    assignment_.reserved |= staging;
    for (ValueId id = 1; id < program_.values.size(); ++id) {
      if (!needs_range(id) || !assignment_.is_placed[id]) continue;
      const Value& value = program_.values[id];
      uint32_t reg = value.address / kRegisterBytes;
      assignment_.record({id}, reg);
      if ((registers_between(reg, reg + registers_for(value.size)) & staging) == 0) continue;
      for (const uint32_t vreg : intervals_.vregs.of(id))
        assignment_.file.release(reg++, vreg, {intervals_.begin[vreg], intervals_.end[vreg]});
      assignment_.is_placed[id] = false;
      unplaced_.push_back({id});
    }
  }

  bool needs_range(ValueId id) const {
    const Value& value = program_.values[id];
    return value.size >= kRegisterBytes && value.definition != Definition::Arrives &&
           intervals_.start[id] != Intervals::kUnused;
  }

  /// Ranges that cross a loop's back edge come first, since only memory can stand in for them
  /// there. Then the difficulty is the area: the length times the width. Ranges within a factor of
  /// two come in the order of the code, which is the best order for those of one width.
  std::vector<Range> ranges_by_difficulty() {
    std::vector<uint32_t> back_edges;
    for (uint32_t i = 0; i < program_.instructions.size(); ++i) {
      if (program_.instructions[i].kind == Kind::EndLoop) back_edges.push_back(write_point(i));
    }
    // Each key holds the class of difficulty, then the first point, and then an index in `ranges`.
    constexpr unsigned kFieldBits = 29;
    std::vector<uint64_t> keys;
    std::vector<Range> ranges;
    const auto add = [&](Range range, Span hull, uint64_t width) {
      const auto back_edge = std::ranges::lower_bound(back_edges, hull.first);
      const bool is_carried = back_edge != back_edges.end() && *back_edge <= hull.last;
      const uint64_t area = (hull.last - hull.first + 1) * width;
      const uint64_t rank = std::countl_zero(area << (is_carried ? 24 : 0));
      keys.push_back((rank << kFieldBits | hull.first) << kFieldBits | ranges.size());
      ranges.push_back(range);
    };
    const auto add_by_shape = [&](Range range) {
      assignment_.find_shape(range, shape_);
      if (!shape_.hull.empty()) add(range, shape_.hull, shape_.spans.size());
    };
    for (ValueId id = 1; id < program_.values.size(); ++id) {
      if (!needs_range(id)) continue;
      if (assignment_.plan) {
        add_by_shape({id});
      } else {
        add({id}, {intervals_.start[id], intervals_.last_end(id)}, intervals_.vregs.of(id).size());
      }
    }
    for (uint32_t at = 1; assignment_.plan && at < assignment_.plan->accesses.size(); ++at) {
      const Access& access = assignment_.plan->accesses[at];
      if (access.begins_range()) add_by_shape({assignment_.plan->units[access.unit].value, at});
    }
    std::ranges::sort(keys);
    std::vector<Range> sorted(keys.size());
    std::ranges::transform(keys, sorted.begin(),
                           [&](uint64_t key) { return ranges[key % (1U << kFieldBits)]; });
    return sorted;
  }

  void place_next() {
    const Range range = unplaced_.back();
    unplaced_.pop_back();
    assignment_.find_shape(range, shape_);
    if (shape_.hull.empty()) return;
    if (const auto reg = preferences_.choose(range, shape_))
      return assignment_.place(range, shape_, *reg);
    if (assignment_.plan) return make_room(assignment_, range, shape_, unplaced_);
    begin_spilling();
    unplaced_.push_back(range);
  }

  Program& program_;
  const hw::Traits& traits_;
  Intervals intervals_{program_};
  Assignment assignment_{program_, intervals_};
  const Preferences preferences_{assignment_};
  /// The first staging register.
  uint32_t staging_ = 0;
  /// The ranges to place before the next one in the order of difficulty.
  std::vector<Range> unplaced_;
  Shape shape_;
};

}  // namespace

uint32_t allocate_registers(Program& program, const hw::Traits& traits, RegisterLimits limits) {
  return Allocator(program, traits).run(limits);
}

uint32_t allocate_registers(Program& program, const hw::Traits& traits) {
  return allocate_registers(program, traits, {hw::kRegisterCount, hw::kRegisterCount});
}

/// Assignment gets fewer registers than stay live, so that it must evict and split too.
uint32_t allocate_with_forced_spills(Program& program, const hw::Traits& traits) {
  const Intervals intervals(program);
  const uint32_t peak = std::min(registers_for(intervals.peak), hw::kRegisterCount);
  rematerialize(program, intervals, peak * 2 / 3);
  return allocate_registers(program, traits, {.live = peak / 2, .assignable = peak / 3});
}

}  // namespace genvk::codegen
