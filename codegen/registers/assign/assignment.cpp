#include "codegen/registers/assign/assignment.h"

#include <algorithm>

namespace genvk::codegen {

void Assignment::find_shape(Range range, Shape& shape) const {
  const Value& value = program.values[range.value];
  uint32_t skipped = 0;
  uint32_t count = registers_for(value.size);
  if (range.access != 0) {
    const SpillUnit& unit = plan->units[plan->accesses[range.access].unit];
    skipped = unit.first_register;
    count = unit.register_count;
  }
  shape.first_vreg = intervals.vregs.first_of(range.value) + skipped;
  shape.spans.resize(count);
  for (uint32_t i = 0; i < count; ++i)
    shape.spans[i] = {intervals.begin[shape.first_vreg + i], intervals.end[shape.first_vreg + i]};
  const auto cut_to_accesses = [&](uint32_t first, uint32_t last) {
    const Access& begin = plan->accesses[first];
    const SpillUnit& unit = plan->units[begin.unit];
    for (uint32_t i = 0; unit.is_spilled && i < unit.register_count; ++i) {
      Span& span = shape.spans[unit.first_register - skipped + i];
      span = {std::max(span.first, begin.first_point),
              std::min(span.last, plan->accesses[last].last_point)};
      if (begin.is_evicted_in_loop) span = {1, 0};
    }
  };
  if (plan) for_each_unit(range, cut_to_accesses);

  shape.hull = {~0U, 0};
  for (const Span span : shape.spans) {
    if (span.empty()) continue;
    shape.hull = {std::min(shape.hull.first, span.first), std::max(shape.hull.last, span.last)};
  }
  // A unit keeps its value's alignment, on which last_needed_point relies.
  const uint32_t alignment = registers_for(value.alignment);
  const uint64_t multiples = alignment == 1   ? ~0ULL
                             : alignment == 2 ? 0x5555555555555555
                                              : 0x1111111111111111;
  shape.starts = (RegisterSet{multiples} << 64 | multiples) << (skipped & (alignment - 1)) &
                 registers_between(0, hw::kRegisterCount - count + 1);
}

RegisterSet Assignment::free_starts(const Shape& shape, uint32_t margin) const {
  RegisterSet starts = shape.starts;
  RegisterSet free = 0;
  // The start n survives if register n + i is free for the span of the range's register i.
  for (size_t i = 0; i < shape.spans.size(); ++i) {
    const Span span = shape.spans[i];
    if (span.empty()) continue;
    if (i == 0 || span != shape.spans[i - 1]) {
      free = ~(reserved | file.taken({span.first - std::min(span.first, margin),
                                      std::min(span.last + margin, file.last_point())}));
    }
    starts &= free >> i;
  }
  return starts;
}

RegisterSet Assignment::idle_starts(const Shape& shape, uint32_t margin) const {
  RegisterSet starts = shape.starts;
  RegisterSet free = ~(reserved | file.taken_near(shape.hull, margin));
  for (size_t i = 0; i < shape.spans.size(); ++i, free >>= 1) starts &= free;
  return starts;
}

void Assignment::place(Range range, const Shape& shape, uint32_t reg) {
  for (uint32_t i = 0, end = 0; i < shape.spans.size(); i = end) {
    while (end < shape.spans.size() && shape.spans[end] == shape.spans[i]) ++end;
    if (!shape.spans[i].empty())
      file.take(reg + i, end - i, {shape.spans[i], shape.first_vreg + i});
  }
  if (range.access == 0) {
    program.values[range.value].address = reg * kRegisterBytes;
    is_placed[range.value] = true;
  }
  if (plan) record(range, reg);
}

void Assignment::record(Range range, uint32_t reg) {
  for_each_unit(range, [&](uint32_t first, uint32_t last) {
    const SpillUnit& unit = plan->units[plan->accesses[first].unit];
    for (uint32_t at = first; at <= last; ++at)
      plan->accesses[at].reg = reg + (range.access == 0 ? unit.first_register : 0);
  });
}

}  // namespace genvk::codegen
