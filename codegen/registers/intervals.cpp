// Computes live intervals, as linear-scan allocators use them, in one walk and with no dataflow.
//
// A thread whose lanes diverge runs both arms of an `if`, in the order of the code. So an interval
// is simply the span from a value's first mention to its last, which two rules extend around loops:
//
//   %1 = ...              %1 is defined before the loop and used in it. Every iteration needs it,
//   loop divergent        so its interval ends at the `endloop`.
//     %2 = add %1, ...
//     break               %2 is used after a divergent loop. Lanes that have left keep it while
//   endloop               the others iterate, so its interval starts at the `loop`.
//   use %2
//
// Invariant: values whose intervals are disjoint may share bytes, even if one of them is written
// without the execution mask, or if their lanes are laid out differently.
#include "codegen/registers/intervals.h"

namespace genvk::codegen {

namespace {

struct Loop {
  /// The write points of the `loop` and `endloop` markers.
  uint32_t begin = 0;
  uint32_t end = ~0U;
  /// The index of the enclosing loop.
  uint32_t parent = 0;
  bool divergent = false;
};

/// Lists the loops in the order in which they begin. Entry 0 stands for the whole program.
std::vector<Loop> find_loops(const Program& program) {
  std::vector<Loop> loops(1);
  uint32_t current = 0;
  for (size_t i = 0; i < program.instructions.size(); ++i) {
    const Instruction& inst = program.instructions[i];
    if (inst.kind == Kind::Loop) {
      loops.push_back({write_point(i), 0, current, inst.divergent});
      current = loops.size() - 1;
    } else if (inst.kind == Kind::EndLoop) {
      loops[current].end = write_point(i);
      current = loops[current].parent;
    }
  }
  return loops;
}

[[gnu::flatten]] void find_starts_and_ends(const Program& program, Intervals& intervals) {
  const std::vector<Loop> loops = find_loops(program);
  // For each value, the innermost loop that holds all its mentions so far.
  std::vector<uint32_t> enclosing_loop(program.values.size());
  uint32_t current = 0;
  uint32_t loops_begun = 0;

  for (size_t i = 0; i < program.instructions.size(); ++i) {
    const Instruction& inst = program.instructions[i];
    if (inst.kind == Kind::Loop) current = ++loops_begun;
    if (inst.kind == Kind::EndLoop) current = loops[current].parent;
    for_each_value_operand(inst, [&](const Operand& operand) {
      const bool is_write = &operand == &inst.dst;
      const uint32_t first_point = is_write ? write_point(i) : read_point(i);
      uint32_t& start = intervals.start[operand.value];
      uint32_t& loop = enclosing_loop[operand.value];
      if (start == Intervals::kUnused) {
        start = first_point;
        loop = current;
      }
      // A value that is used after a divergent loop is live from the top of that loop.
      for (; loops[loop].end < first_point; loop = loops[loop].parent) {
        if (!loops[loop].divergent) continue;
        start = loops[loop].begin;
        intervals.escapes_loop[operand.value] = true;
      }
      uint32_t point = first_point;
      if (!is_write && loop == current) point = last_needed_point(program, i, operand);
      // A value from before a loop is live to the bottom of that loop.
      for (uint32_t inner = current; inner != loop; inner = loops[inner].parent)
        point = loops[inner].end;
      for (const uint32_t vreg : intervals.vregs.of(operand, inst.lanes)) {
        intervals.begin[vreg] = std::min(intervals.begin[vreg], first_point);
        intervals.end[vreg] = std::max(intervals.end[vreg], point);
      }
    });
  }
}

}  // namespace

/// An instruction that is split, or that spans two registers, writes its first lanes before it
/// reads its last. So a source may share registers with the destination only if, wherever the two
/// overlap, each lane lies on itself. Equal strides and aligned starts ensure that.
uint32_t last_needed_point(const Program& program, size_t instruction, const Operand& source) {
  const Instruction& inst = program.instructions[instruction];
  if (inst.kind != Kind::Alu) return write_point(instruction);
  // This is a power of two, like every stride and number of lanes.
  const unsigned span = inst.lanes.count * source.stride;
  const auto is_aligned = [&](const Operand& operand) {
    return program.value_of(operand).alignment >= span &&
           (operand.offset & (span - 1)) < operand.stride;
  };
  const bool in_place = inst.lanes.count == 1 || (source.stride == inst.dst.stride && span != 0 &&
                                                  is_aligned(source) && is_aligned(inst.dst));
  return in_place ? read_point(instruction) : write_point(instruction);
}

VirtualRegisters::VirtualRegisters(const Program& program) : first_(program.values.size() + 1) {
  for (size_t value = 0; value < program.values.size(); ++value)
    first_[value + 1] = first_[value] + registers_for(program.values[value].size);
}

Intervals::Intervals(const Program& program)
    : vregs(program),
      start(program.values.size(), kUnused),
      escapes_loop(program.values.size()),
      begin(vregs.count(), kUnused),
      end(vregs.count()),
      pressure(program.instructions.size()) {
  for (ValueId value = 1; value < program.values.size(); ++value) {
    if (program.values[value].definition == Definition::Arrives) start[value] = 0;
  }
  find_starts_and_ends(program, *this);

  // The change in live bytes at each point. Its running sum is the pressure.
  std::vector<int32_t> change(2 * pressure.size() + 2);
  for (ValueId value = 1; value < program.values.size(); ++value) {
    if (start[value] == kUnused) continue;
    const bool begins_whole =
        escapes_loop[value] || program.values[value].definition == Definition::Arrives;
    const int32_t bytes = vreg_bytes(program.values[value]);
    for (const uint32_t vreg : vregs.of(value)) {
      if (begins_whole || begin[vreg] == kUnused) begin[vreg] = start[value];
      end[vreg] = std::max(end[vreg], begin[vreg]);
      change[begin[vreg]] += bytes;
      change[end[vreg] + 1] -= bytes;
    }
  }
  uint32_t live = 0;
  uint32_t highest = 0;
  for (size_t i = 0; i < pressure.size(); ++i) {
    const uint32_t at_read = live + change[read_point(i)];
    live = at_read + change[write_point(i)];
    pressure[i] = std::max(at_read, live);
    highest = std::max(highest, pressure[i]);
  }
  peak = highest;
}

uint32_t Intervals::last_end(ValueId value) const {
  uint32_t last = 0;
  for (const uint32_t vreg : vregs.of(value)) last = std::max(last, end[vreg]);
  return last;
}

HighPressure::HighPressure(const Intervals& intervals, uint32_t registers)
    : before_(intervals.pressure.size() + 1) {
  for (size_t i = 0; i < intervals.pressure.size(); ++i)
    before_[i + 1] = before_[i] + (intervals.pressure[i] > registers * kRegisterBytes);
}

}  // namespace genvk::codegen
