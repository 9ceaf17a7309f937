#include "simulator/eu/kernel/errata.h"

#include <bit>

#include "hardware/isa/errata.h"
#include "simulator/core/fault.h"
#include "simulator/core/workgroup.h"

namespace genvk::sim::eu {
namespace {

void check_low_lanes(Lockstep threads, const Step& step) {
  for (const Thread* thread : threads) {
    const uint32_t enabled = step.mask.enabled(*thread);
    if (!thread->pedantic || enabled == 0 || (enabled & 0xff) != 0) continue;
    fail(
        "with the low eight lanes off, packed words in the second source do not step on to the "
        "high lanes' (rule word-source-low-lanes, pedantic), in {}",
        describe(*thread));
  }
}

}  // namespace

void append_lane_checks(const Operation& op, std::vector<Step>& steps) {
  if (hw::needs_low_lanes(op.inst, *op.traits)) steps.push_back({check_low_lanes, &op, op.mask});
}

void check_else_joins(const Kernel& kernel, const hw::Traits& traits) {
  if (!traits.workarounds.else_may_skip_endif) return;
  for (const Block& block : kernel.blocks()) {
    const Operation& last = block.operations.back();
    if (last.inst.opcode == hw::Opcode::Else &&
        kernel.blocks()[block.jip].operations[0].inst.opcode == hw::Opcode::Endif) {
      fail(
          "{}: an `else` that jumps straight to its `endif` may land after it, with all lanes off "
          "(rule else-join, pedantic)",
          describe(last));
    }
  }
}

void check_flags_were_read(const Thread& thread, const hw::Traits& traits) {
  if (!traits.workarounds.unread_flag_hangs_thread_end || thread.unread_flags == 0) return;
  const int flag = std::countr_zero(thread.unread_flags);
  fail(
      "f{}.{} was written and not read before the thread ends, which can hang the GPU "
      "(rule unread-flag, pedantic)",
      flag / 2, flag % 2);
}

}  // namespace genvk::sim::eu
