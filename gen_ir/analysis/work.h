#pragma once

#include "gen_ir/shader.h"
#include "gen_ir/work_formula.h"

namespace genvk::ir {

/// Needs the built-ins and the reads of arguments, so it comes before their lowering.
WorkEstimate estimate_work(const Shader& shader);

}  // namespace genvk::ir
