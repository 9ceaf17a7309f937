#pragma once

#include "codegen/machine/program.h"
#include "codegen/registers/intervals.h"
#include "hardware/gpu.h"

namespace genvk::codegen {

/// Takes values out of registers until about `limit` bytes are live, cheapest first: those that
/// can be computed again, then those that are seldom used for their size and life. The others go
/// to scratch. False if there was nothing left to take.
bool spill(Program& program, const Intervals& intervals, uint32_t limit, const hw::Traits& traits);

}  // namespace genvk::codegen
