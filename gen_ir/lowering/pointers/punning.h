// Makes the variables of unions and pointer casts fit for promotion.
#pragma once

#include <span>

#include "gen_ir/core/shader.h"

namespace genvk::ir {

/// Takes all the loads and stores of some variables. Where one variable's bytes are accessed with
/// several types, it rewrites all of that variable's accesses into dwords.
void unify_punned_accesses(Shader& shader, std::span<const Value> accesses);

}  // namespace genvk::ir
