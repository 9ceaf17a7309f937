// Records the effect of each instruction, and accumulates it into the enclosing Ifs and Loops.

#include "gen_ir/analysis/clobbers.h"

#include <algorithm>
#include <vector>

namespace genvk::ir {

Clobbers::Clobbers(const Function& function) : effects_(function) {
  std::vector<Value> open;
  uint32_t position = 0;
  uint32_t loop_depth = 0;
  uint32_t outermost_loop = 0;
  const auto add_to_open = [&](const Effect& inner) {
    if (open.empty()) return;
    Effect& outer = effects_[open.back()];
    outer.spaces |= inner.spaces;
    outer.synchronizes |= inner.synchronizes;
  };
  for (Value value : function) {
    const Instruction& instruction = function[value];
    if (has(instruction.op, kPure)) continue;
    Effect effect = effect_of(instruction);
    effect.position = ++position;
    effects_[value] = effect;
    add_to_open(effect);
    if ((effect.spaces & bit(Space::Buffer)) != 0) {
      first_buffer_write_ =
          std::min(first_buffer_write_, loop_depth > 0 ? outermost_loop : position);
    }
    if (instruction.op == Op::Loop && loop_depth++ == 0) outermost_loop = position;
    if (instruction.op == Op::EndLoop) --loop_depth;
    if (opens_construct(instruction.op)) open.push_back(value);
    if (closes_construct(instruction.op)) {
      const Value opening = open.back();
      open.pop_back();
      add_to_open(effects_[opening]);
    }
  }
}

Clobbers::Effect Clobbers::effect_of(const Instruction& instruction) {
  const Op op = instruction.op;
  const Space space = info(op).space;
  if (!has(op, kAtomic | kEffect) && !instruction.has_flag(kVolatile)) {
    return {.spaces = has(op, kStore) ? bit(space) : uint8_t{0}};
  }
  // A buffer fence counts as a write, since it may make visible a store that another invocation has
  // made further down the list.
  const bool spares_buffers = space == Space::Shared || op == Op::ControlBarrier ||
                              (op == Op::MemoryBarrier && instruction.immediate == kSharedMemory);
  const int spaces = bit(space) | bit(Space::Shared) | (spares_buffers ? 0 : bit(Space::Buffer));
  return {.spaces = static_cast<uint8_t>(spaces), .synchronizes = true};
}

}  // namespace genvk::ir
