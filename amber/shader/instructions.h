// Splits a SPIR-V module into instructions by their word counts alone, so that modules with opcodes
// newer than our headers can still be read.
#pragma once

#include <cstdint>
#include <span>
#include <spirv/unified1/spirv.hpp11>
#include <string>
#include <vector>

#include "amber/shader/build.h"

namespace genvk::amber {

inline constexpr size_t kSpirvHeaderWords = 5;

/// A view of one instruction. No accessor reads past its end, whatever the module holds.
struct SpirvInstruction {
  std::span<const uint32_t> words;  ///< Word 0 holds the length and the opcode.

  spv::Op op() const { return static_cast<spv::Op>(words[0] & spv::OpCodeMask); }
  /// Returns 0, which is never a valid id, for an index past the end.
  uint32_t word(size_t index) const { return index < words.size() ? words[index] : 0; }
  /// Returns the words from `index` on, which may be none.
  std::span<const uint32_t> from(size_t index) const {
    return index < words.size() ? words.subspan(index) : std::span<const uint32_t>();
  }
  /// Decodes the literal string that starts at word `index`.
  std::string string(size_t index) const;
  /// Whether it is OpExtInst, with or without forward references.
  bool is_extended() const;
};

/// Throws an InputError if the word counts do not add up. The results point into `module`.
std::vector<SpirvInstruction> instructions_of(const Spirv& module, const Location& where);

}  // namespace genvk::amber
