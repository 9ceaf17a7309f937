// The steps that define every instruction. The fast engines are tested against them.
#pragma once

#include <vector>

#include "simulator/eu/semantics/step.h"

namespace genvk::sim::eu {

/// Appends the steps that come before an instruction's own work, whichever engine does that: one
/// that evaluates an any or all predicate, and one that reports indirect operands to the observer.
void append_setup_steps(const Operation& op, Observation observation, std::vector<Step>& steps);

/// Appends the step that sends the message, or that computes one lane at a time. A branch has none.
void append_reference_step(const Operation& op, Observation observation, std::vector<Step>& steps);

}  // namespace genvk::sim::eu
