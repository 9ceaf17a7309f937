// The spiller, which lowers register pressure for the allocator.
#pragma once

#include "codegen/registers/intervals.h"
#include "hardware/gpu.h"

namespace genvk::codegen {

/// Takes values out of the registers between their accesses, until about `max_live_bytes` are live.
/// A value is rematerialized where that takes one cheap instruction, and otherwise goes to scratch.
void spill(Program& program, const Intervals& intervals, uint32_t max_live_bytes,
           const hw::Traits& traits);

}  // namespace genvk::codegen
