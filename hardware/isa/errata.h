// Queries for those errata of the EU that depend on more than one instruction's bits: on the
// instructions around it, or on which lanes are enabled. The compiler and the simulator both use
// them. Errata that one instruction decides alone are rules of `check` (rules.h).
#pragma once

#include <cstdint>

#include "hardware/gpu.h"
#include "hardware/isa/instruction.h"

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

}  // namespace genvk::hw
