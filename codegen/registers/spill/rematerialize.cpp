// Rematerialization: lowers register pressure by repeating cheap definitions.
//
// The spiller's own sweep (evict.cpp) weighs each rematerialization against the spills that would
// free the same registers. This pass carries out only the rematerializations, and leaves the spills
// to the allocator. So the scheduler, which runs between the two, sees the new instructions. Each
// range of an evicted value (plan.cpp) becomes a value of its own:
//
//   %2 = add %1, 64              (high pressure)
//   (high pressure)      =>      %7 = add %1, 64
//   send %2                      send %7
//
// Invariant: the sources of a repeated definition are never written again, and never repeated
// themselves. So the copy gives the same result wherever the original's is live.
#include <vector>

#include "codegen/registers/passes.h"
#include "codegen/registers/spill/spill.h"

namespace genvk::codegen {

bool rematerialize(Program& program, const Intervals& intervals, uint32_t max_live_registers) {
  if (intervals.peak <= max_live_registers * kRegisterBytes) return false;
  SpillPlan plan(program, intervals);
  evict_to_limit(plan, program, intervals, max_live_registers, Rematerialization::Allowed);
  const std::vector<uint32_t> order =
      plan.in_code_order([](const SpillUnit& unit) { return unit.is_rematerialized; });
  if (order.empty()) return false;

  // For each value, the copy that now stands for it, or 0.
  std::vector<ValueId> copies(program.values.size());
  std::vector<Instruction> output;
  output.reserve(program.instructions.size() + order.size());
  auto next = order.begin();
  for (uint32_t position = 0; position < program.instructions.size(); ++position) {
    bool is_unread = false;
    for (; next != order.end() && plan.accesses[*next].position() == position; ++next) {
      const SpillUnit& unit = plan.units[plan.accesses[*next].unit];
      if (*next == unit.first_access) is_unread = plan.accesses[*next + 1].follows_eviction;
      if (!plan.accesses[*next].begins_range()) continue;
      output.push_back(program.instructions[plan.accesses[unit.first_access].position()]);
      output.back().dst.value = copies[unit.value] = program.add(Value(program.values[unit.value]));
    }
    if (is_unread) continue;
    for (Operand& source : output.emplace_back(program.instructions[position]).src) {
      if (copies[source.value] != 0) source.value = copies[source.value];
    }
  }
  program.instructions = std::move(output);
  return true;
}

}  // namespace genvk::codegen
