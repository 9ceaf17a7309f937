// An instruction that writes two registers runs as two halves, one after the other.
#pragma once

#include "simulator/eu/semantics/operation.h"

namespace genvk::sim::eu {

inline constexpr const char* kHalvesOverlap =
    "the first half of the instruction overwrites a source of the second";

/// Whether the first half of `op` writes bytes that its second half reads.
bool halves_overlap(const Operation& op);

}  // namespace genvk::sim::eu
