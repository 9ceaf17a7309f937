#include "codegen/registers/intervals.h"

namespace genvk::codegen {

namespace {

struct Loop {
  uint32_t begin = 0;
  uint32_t end = ~0U;
  uint32_t parent = 0;
  bool divergent = false;
};

/// In the order in which they begin. Entry 0 stands for the whole program.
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

void find_ends(const Program& program, Intervals& intervals) {
  const std::vector<Loop> loops = find_loops(program);
  std::vector<uint32_t> home(program.values.size());  // The loop in which each value starts.
  uint32_t current = 0;
  uint32_t loops_begun = 0;

  for (size_t i = 0; i < program.instructions.size(); ++i) {
    const Instruction& inst = program.instructions[i];
    if (inst.kind == Kind::Loop) current = ++loops_begun;
    if (inst.kind == Kind::EndLoop) current = loops[current].parent;
    for_each_value_operand(inst, [&](const Operand& operand) {
      uint32_t point =
          &operand == &inst.dst ? write_point(i) : last_needed_point(program, i, operand);
      uint32_t& start = intervals.start[operand.value];
      uint32_t& loop = home[operand.value];
      if (start == Intervals::kUnused) {
        start = point;
        loop = current;
      }
      // Lanes that have left a loop keep the value while the others go round again.
      for (; loops[loop].end < point; loop = loops[loop].parent) {
        if (!loops[loop].divergent) continue;
        start = loops[loop].begin;
        intervals.escapes_loop[operand.value] = true;
      }
      // A value from before a loop is needed in every round of it.
      for (uint32_t inner = current; inner != loop; inner = loops[inner].parent) {
        point = loops[inner].end;
      }
      const auto [first, last] = intervals.cells.of(operand, inst.lanes);
      for (uint32_t cell = first; cell < last; ++cell) {
        intervals.end[cell] = std::max(intervals.end[cell], point);
      }
    });
  }
}

}  // namespace

uint32_t last_needed_point(const Program& program, size_t instruction, const Operand& source) {
  const Instruction& inst = program.instructions[instruction];
  if (inst.kind != Kind::Alu) return write_point(instruction);
  const unsigned span = inst.lanes.count * source.stride;
  const auto starts_a_span = [&](const Operand& operand) {
    return program.value_of(operand).alignment >= span && operand.offset % span < operand.stride;
  };
  const bool in_place = inst.lanes.count == 1 || (source.stride == inst.dst.stride && span != 0 &&
                                                  starts_a_span(source) && starts_a_span(inst.dst));
  return in_place ? read_point(instruction) : write_point(instruction);
}

Cells::Cells(const Program& program) : first_(program.values.size() + 1) {
  for (size_t value = 0; value < program.values.size(); ++value) {
    first_[value + 1] = first_[value] + registers_for(program.values[value].size);
  }
}

Intervals::Intervals(const Program& program)
    : cells(program),
      start(program.values.size(), kUnused),
      escapes_loop(program.values.size()),
      end(cells.count()),
      pressure(program.instructions.size()) {
  for (ValueId value = 1; value < program.values.size(); ++value) {
    if (program.values[value].definition == Definition::Arrives) start[value] = 0;
  }
  find_ends(program, *this);

  std::vector<int32_t> change(2 * pressure.size() + 2);
  for (ValueId value = 1; value < program.values.size(); ++value) {
    if (start[value] == kUnused) continue;
    const auto [first, last] = cells.of(value);
    for (uint32_t cell = first; cell < last; ++cell) {
      // A send writes even the cells that nothing reads.
      end[cell] = std::max(end[cell], start[value]);
      change[start[value]] += cell_bytes(program.values[value]);
      change[end[cell] + 1] -= cell_bytes(program.values[value]);
    }
  }
  uint32_t live = 0;
  for (size_t point = 0; point < 2 * pressure.size(); ++point) {
    live += change[point];
    pressure[point / 2] = std::max(pressure[point / 2], live);
    peak = std::max(peak, live);
  }
}

uint32_t Intervals::last_end(ValueId value) const {
  const auto [first, last] = cells.of(value);
  return first == last ? 0 : *std::max_element(end.begin() + first, end.begin() + last);
}

}  // namespace genvk::codegen
