// A static estimate of a shader's run time, by which the driver splits long dispatches.
#pragma once

#include "abi/work_formula.h"
#include "gen_ir/core/shader.h"

namespace genvk::ir {

/// Returns the work of one invocation, as a formula of the dispatch's arguments. It must run before
/// lower_built_ins and lower_arguments, whose inputs it reads.
abi::WorkEstimate estimate_work(const Shader& shader);

}  // namespace genvk::ir
