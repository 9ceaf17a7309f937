#pragma once

#include "gen_ir/passes.h"

namespace genvk::ir {

/// Turns each atomic float addition into compare-and-exchange, with one try for all the lanes that
/// add to one address. The SIMD width must be chosen, and the other operations lowered.
void lower_float_atomics(Shader& shader, const Target& target);

}  // namespace genvk::ir
