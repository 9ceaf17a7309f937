// The errata of the EU that `check` (rules.h) cannot enforce: those that depend on the instructions
// around one or on which lanes are enabled, and forms that only some drivers avoid. Each
// query looks at one instruction, and its caller supplies the context.
#pragma once

#include <cstdint>
#include <optional>

#include "hardware/gpu.h"
#include "hardware/isa/instruction.h"
#include "hardware/isa/rules.h"

namespace genvk::hw {

/// A bit for each of f0.0, f0.1, f1.0 and f1.1.
using FlagSet = uint8_t;

/// The flags that the instruction's predicate and sources read.
FlagSet flags_read(const Instruction& inst);

/// The flags that the instruction's condition and destination write.
FlagSet flags_written(const Instruction& inst);

/// Whether the high eight lanes would read the low lanes' words of the second source, if none of
/// the low eight were enabled. See Workarounds::word_source_needs_low_lanes.
bool needs_low_lanes(const Instruction& inst, const Traits& traits);

/// The first caution that `inst` ignores on this GPU, if any. It must have passed `check`. A
/// caution names a form that some driver or manual avoids, though another driver emits it or may.
/// Our compiler avoids them all (cautions.cpp).
std::optional<Violation> check_cautions(const Instruction& inst, const Traits& traits);

}  // namespace genvk::hw
