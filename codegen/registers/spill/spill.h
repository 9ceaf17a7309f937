// Spilling: the choice of evictions by register pressure, and the code that carries them out.
#pragma once

#include "codegen/registers/spill/plan.h"
#include "hardware/traits.h"

namespace genvk::codegen {

enum class Rematerialization : uint8_t { Forbidden, Allowed };

/// Evicts segments until about `max_live_registers` are live at each instruction. Values smaller
/// than a register are evicted only if they can be rematerialized.
void evict_to_limit(SpillPlan& plan, const Program& program, const Intervals& intervals,
                    uint32_t max_live_registers, Rematerialization rematerialization);

/// The registers that the spill code needs for itself: for a message's header and, without split
/// sends, for the data that must follow it.
uint32_t staging_registers(const hw::Traits& traits);

/// Inserts the stores and fills of a plan whose accesses all have their registers. The staging
/// registers begin at `staging`.
void insert_spill_code(Program& program, const Intervals& intervals, const SpillPlan& plan,
                       uint32_t staging, const hw::Traits& traits);

}  // namespace genvk::codegen
