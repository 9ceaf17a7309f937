// Instructions as text, in the syntax of Intel's assembler, iga64.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "hardware/gpu.h"
#include "hardware/isa/instruction.h"

namespace genvk::hw {

/// One line without its newline. Labels are named for byte offsets, and `inst` lies at `offset`.
std::string disassemble(const Instruction& inst, const Traits& traits, uint32_t offset = 0);

/// A listing with labels. Bytes that do not decode get a comment that says why.
std::string disassemble(std::span<const uint8_t> code, const Traits& traits);

}  // namespace genvk::hw
