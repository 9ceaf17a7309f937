#include "simulator/eu/kernel/errata.h"

#include <bit>

#include "hardware/isa/errata.h"
#include "simulator/core/fault.h"
#include "simulator/core/workgroup.h"
#include "simulator/eu/semantics/halves.h"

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

void check_rounding(Lockstep threads, const Step& /*step*/) {
  for (const Thread* thread : threads) {
    if (!thread->pedantic || cr0::rounding(thread->control()) == Rounding::NearestEven) continue;
    fail("math works only while rounding to nearest even (rule math-rounding, pedantic), in {}",
         describe(*thread));
  }
}

bool clears_n0(const hw::Instruction& inst) {
  return inst.opcode == hw::Opcode::Mov && inst.dst.is(hw::Arf::Notification) &&
         inst.dst.subreg == 0 && inst.no_mask && inst.predicate == hw::Predicate::None &&
         inst.thread_control == hw::ThreadControl::Switch && inst.src[0].is_immediate() &&
         inst.src[0].immediate == 0;
}

/// A `wait` is a block by itself, so a count that is cleared in the barrier's block is still clear.
void check_barriers(const Kernel& kernel, const hw::Traits& traits) {
  if (!traits.workarounds.barrier_needs_cleared_n0) return;
  for (const Block& block : kernel.blocks()) {
    bool is_clear = false;
    for (const Operation& op : block.operations) {
      is_clear = is_clear || clears_n0(op.inst);
      if (is_clear || op.inst.send.function != hw::SharedFunction::Gateway) continue;
      fail(
          "{}: unless n0.0 is cleared first, the `wait` may pass before the barrier is complete "
          "(rule barrier-n0, pedantic)",
          describe(op));
    }
  }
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

}  // namespace

void append_state_checks(const Operation& op, std::vector<Step>& steps) {
  if (hw::needs_low_lanes(op.inst, *op.traits)) steps.push_back({check_low_lanes, &op, op.mask});
  if (op.inst.opcode == hw::Opcode::Math && op.traits->workarounds.math_needs_nearest_rounding)
    steps.push_back({check_rounding, &op, op.mask});
}

bool has_denormal_mode_erratum(const Operation& op) {
  return op.traits->workarounds.min_max_passes_signalling_nan &&
         op.inst.opcode == hw::Opcode::Sel && op.inst.condition != hw::Condition::None &&
         hw::is_float(op.execution_type);
}

void check_pedantically(const Kernel& kernel, const hw::Traits& traits) {
  check_else_joins(kernel, traits);
  check_barriers(kernel, traits);
  for (const Operation& op : kernel.operations()) {
    if (const auto caution = hw::check_cautions(op.inst, traits))
      fail("{}: {} (rule {}, pedantic)", describe(op), caution->explanation, caution->rule);
    if (halves_overlap(op))
      fail("{}: {} (rule halves-overlap, pedantic)", describe(op), kHalvesOverlap);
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
