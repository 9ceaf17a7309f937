#pragma once

#include <vector>

#include "simulator/eu/step.h"

namespace genvk::sim::eu {

/// Appends vector steps that do exactly what `op` does a lane at a time. False, with nothing
/// appended, where dword lanes cannot: for most uses of the accumulator, 64-bit types and indirect
/// operands, and where an integer's 33rd bit would count.
bool append_vector_steps(const Operation& op, Engine engine, std::vector<Step>& steps);

}  // namespace genvk::sim::eu
