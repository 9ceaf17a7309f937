// Repairs float minima and maxima on the GPUs whose `sel` does not give what the Gen IR means.
#pragma once

#include "gen_ir/core/shader.h"
#include "hardware/traits.h"

namespace genvk::codegen {

/// Rewrites FMin and FMax, and their subgroup reductions and scans, where an erratum applies to
/// their size. It must run before lower_operations.
void lower_min_max(ir::Shader& shader, const hw::Traits& traits);

}  // namespace genvk::codegen
