// Encodes instructions into machine code, and decodes them from it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "hardware/gpu.h"
#include "hardware/isa/instruction.h"

namespace genvk::hw {

/// The 128 bits of a full-size instruction, low half first.
using NativeInstruction = std::array<uint64_t, 2>;

/// Encodes one instruction, which must obey the rules of `check` (rules.h).
NativeInstruction encode(const Instruction& inst, const Traits& traits);

/// The 64-bit form that expands to exactly these bits, if there is one.
std::optional<uint64_t> compact(const NativeInstruction& native, const Traits& traits);

/// The inverse of `compact`. Empty if this GPU has no compact form of the opcode.
std::optional<NativeInstruction> expand(uint64_t compacted, const Traits& traits);

enum class Compaction : uint8_t { Off, On };

/// The range of a structured branch such as `if` or `while`: it jumps fewer bytes than this.
uint32_t branch_reach(const Traits& traits);

/// Encodes a whole program. On entry, a jump of n instructions is n * kInstructionBytes; the
/// distances are corrected for compaction here. An unpredicated `jmpi` that is out of reach becomes
/// an `add` to `ip`. Throws std::length_error if any other distance does not fit its field.
std::vector<uint8_t> assemble(std::span<const Instruction> program, const Traits& traits,
                              Compaction compaction = Compaction::On);

struct Decoded {
  Instruction inst;
  unsigned size = 0;       ///< 8 or 16 bytes.
  std::string_view error;  ///< Empty unless the bytes are cut short or hold a reserved value.
};

/// Decodes the instruction at the start of `code`. Safe on any bytes.
Decoded decode(std::span<const uint8_t> code, const Traits& traits);

}  // namespace genvk::hw
