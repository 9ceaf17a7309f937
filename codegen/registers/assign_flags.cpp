// Assigns the flag values, which comparisons write and predicates read, to the four 16-bit flag
// registers. SIMD32 needs a pair of them for each value.
//
// The method is a linear scan with no spilling. At its first mention, a flag value takes the
// register that has been free for longest, and holds it until its last mention. So four comparisons
// in a row get f0.0, f0.1, f1.0 and f1.1 even if one register would do, and the scheduler, which
// runs later, is free to reorder them.
//
// Invariant: earlier passes keep each flag value within a block, and never have more of them live
// than there are registers.
#include <algorithm>
#include <vector>

#include "codegen/registers/passes.h"
#include "support/invariant.h"

namespace genvk::codegen {

namespace {

/// Calls `visit(flag, position)` for each mention of a flag value. Positions count from 1.
template <typename Visit>
void for_each_flag_mention(const Program& program, Visit visit) {
  for (uint32_t position = 1; position <= program.instructions.size(); ++position) {
    const Instruction& inst = program.instructions[position - 1];
    if (inst.flag != 0) visit(inst.flag, position);
    for_each_value_operand(inst, [&](const Operand& operand) {
      if (program.value_of(operand).is_flag) visit(operand.value, position);
    });
  }
}

}  // namespace

void assign_flags(Program& program) {
  // The last position of each flag value. It is reset to 0 once the value has a register.
  std::vector<uint32_t> last_use(program.values.size());
  for_each_flag_mention(program, [&](ValueId flag, uint32_t at) { last_use[flag] = at; });

  std::vector<uint32_t> busy_until(flag_count(program.simd_width));
  const unsigned registers_per_flag = flag_count(8) / busy_until.size();
  for_each_flag_mention(program, [&](ValueId flag, uint32_t position) {
    if (last_use[flag] == 0) return;
    const auto oldest = std::ranges::min_element(busy_until);
    invariant(*oldest < position, "a flag register is free for each new flag value");
    *oldest = last_use[flag];
    last_use[flag] = 0;
    program.values[flag].address = (oldest - busy_until.begin()) * registers_per_flag;
  });
}

}  // namespace genvk::codegen
