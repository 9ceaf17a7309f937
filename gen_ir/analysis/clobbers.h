// A coarse alias analysis: which address spaces an instruction, a branch or a loop may change.
#pragma once

#include <cstdint>

#include "gen_ir/core/function.h"

namespace genvk::ir {

/// An instruction clobbers a space if a load from that space may give another value after the
/// instruction than before it. The answers describe the function as it was at construction.
///
/// A barrier clobbers buffers only if some write to a buffer can precede it. Every invocation runs
/// this same function, so before the first write there is nothing new to see.
class Clobbers {
 public:
  explicit Clobbers(const Function& function);

  /// For an If or a Loop, the answer covers everything inside it.
  bool changes(Value value, Space space) const {
    const Effect effect = effects_.get(value);
    return (effect.spaces & bit(space)) != 0 ||
           (space == Space::Buffer && changes_unwritten(value));
  }
  /// Whether the instruction clobbers kUnwritten loads, which only synchronization does.
  bool changes_unwritten(Value value) const {
    const Effect effect = effects_.get(value);
    return effect.synchronizes && effect.position >= first_buffer_write_;
  }
  /// Whether the instruction clobbers `load`, as far as that load's flags let it move.
  bool changes_load(Value value, const Instruction& load) const {
    if (load.is_input()) return changes_unwritten(value);
    return !load.has_flag(kReadOnly) && changes(value, info(load.op).space);
  }

 private:
  struct Effect {
    /// The rank in list order among the instructions that are not pure.
    uint32_t position = 0;
    /// A bit for each Space that may be written.
    uint8_t spaces = 0;
    /// Whether it is or contains an atomic, a volatile access or a kEffect operation.
    bool synchronizes = false;
  };

  static constexpr uint8_t bit(Space space) { return 1 << static_cast<uint8_t>(space); }
  static Effect effect_of(const Instruction& instruction);

  ValueMap<Effect> effects_;
  /// The position of the first write to a buffer, or of the outermost loop around that write.
  uint32_t first_buffer_write_ = UINT32_MAX;
};

}  // namespace genvk::ir
