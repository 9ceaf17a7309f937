// Intel's assembler, iga64, as an independent witness of our encodings.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hardware/gpu.h"

namespace genvk::iga {

/// Where it is not, the functions that run it skip the GoogleTest test that calls them.
bool is_installed();

// Both throw std::runtime_error with iga64's message if it refuses. It knows no Ivy Bridge, and
// treats that as Haswell.
std::vector<uint8_t> assemble(std::string_view text, const hw::Traits& traits);
std::string disassemble(std::span<const uint8_t> code, const hw::Traits& traits);

/// The instructions of a listing, without labels, comments and column padding.
std::vector<std::string> instructions_of(const std::string& listing);

/// A message for each instruction that iga64 and our disassembler print differently.
std::vector<std::string> differences(std::span<const uint8_t> code, const hw::Traits& traits);

}  // namespace genvk::iga
