// Walks a SPIR-V module by its word counts alone, so that an unknown opcode is no obstacle.
#pragma once

#include <cstdint>
#include <span>
#include <spirv/unified1/spirv.hpp11>
#include <string>
#include <vector>

#include "tools/shader/build.h"

namespace genvk::tools {

inline constexpr size_t kSpirvHeaderWords = 5;

struct SpirvInstruction {
  std::span<const uint32_t> words;  ///< Word 0 holds the length and the opcode.

  spv::Op op() const { return static_cast<spv::Op>(words[0] & spv::OpCodeMask); }
  /// A word past the end reads as 0, which is no id.
  uint32_t word(size_t index) const { return index < words.size() ? words[index] : 0; }
  std::span<const uint32_t> from(size_t index) const {
    return index < words.size() ? words.subspan(index) : std::span<const uint32_t>();
  }
  std::string string(size_t index) const;
  /// Whether it is OpExtInst, with or without forward references.
  bool is_extended() const;
};

/// Throws an InputError if the lengths do not add up. The instructions point into `module`.
std::vector<SpirvInstruction> instructions_of(const Spirv& module, const Location& where);

}  // namespace genvk::tools
