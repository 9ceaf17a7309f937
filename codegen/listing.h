#pragma once

#include <span>
#include <string>

#include "codegen/passes.h"

namespace genvk::codegen {

/// The disassembly of `bytes`, with comments that give each instruction's source line and the
/// registers that are live while it runs.
std::string annotated_listing(std::span<const uint8_t> bytes, const MachineCode& code,
                              const Program& program, const hw::Traits& traits);

}  // namespace genvk::codegen
