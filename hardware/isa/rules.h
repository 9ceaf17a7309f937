// What makes an instruction legal. The hardware checks none of this: it computes garbage or hangs.
#pragma once

#include <optional>
#include <string_view>

#include "hardware/gpu.h"
#include "hardware/isa/instruction.h"

namespace genvk::hw {

struct Violation {
  std::string_view rule;         ///< A short name: "row-crosses-register".
  std::string_view explanation;  ///< The rule as a sentence.
};

/// The first rule that `inst` breaks on this GPU, if any.
std::optional<Violation> check(const Instruction& inst, const Traits& traits);

/// The type that the ALU computes in: the widest source type, and at least a word.
Type execution_type(const Instruction& inst);

/// A three-source instruction cannot replicate a double. These swizzles repeat the first or the
/// second double of the operand's OWord instead.
inline constexpr uint8_t kRepeatFirstDouble = 0b01'00'01'00;
inline constexpr uint8_t kRepeatSecondDouble = 0b11'10'11'10;

constexpr bool repeats_double(const Operand& src) {
  return src.type == Type::DF &&
         (src.swizzle == kRepeatFirstDouble || src.swizzle == kRepeatSecondDouble);
}

/// Whether F and HF operands meet, as sources or as source and destination.
bool is_mixed_float(const Instruction& inst);

/// The largest legal execution size for `inst` on this GPU, up to its own. A wider one must be
/// split. Reads the opcode, math function, condition, and each operand's file, type, sub-register
/// and strides, but no register number, so it can be asked before registers are assigned. Not for
/// sends and branches. Counts real lanes, even where Traits::doubles_count_as_pairs.
unsigned max_exec_size(const Instruction& inst, const Traits& traits);

/// A legal source region for `exec_size` lanes that lie `element_stride` elements apart (0 for a
/// scalar), the first of them `subreg_bytes` into a register.
Region source_region(Type type, unsigned element_stride, unsigned exec_size,
                     unsigned subreg_bytes = 0);

}  // namespace genvk::hw
