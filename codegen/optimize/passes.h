// The optional passes that make the machine IR shorter.
#pragma once

#include "codegen/machine/program.h"
#include "hardware/traits.h"

namespace genvk::codegen {

/// Propagates copies, immediates and source modifiers into their users, removes dead code, and
/// folds saturation and tests for zero into the instructions that compute their inputs. Runs right
/// after selection.
void optimize_selection(Program& program, const hw::Traits& traits);

/// Replaces the branches of each short `if` by predicates (if-conversion). Runs after phi
/// coalescing, and before flags are assigned.
void predicate_branches(Program& program);

}  // namespace genvk::codegen
