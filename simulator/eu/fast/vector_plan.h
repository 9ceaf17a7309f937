#pragma once

#include <vector>

#include "simulator/eu/fast/engine.h"

namespace genvk::sim::eu {

/// Appends vector steps that give exactly the reference result of `op`. Returns false, with nothing
/// appended, where dword lanes cannot: for most uses of the accumulator, 64-bit types and indirect
/// operands, and where the 33rd bit of an integer would matter.
bool append_vector_steps(const Operation& op, Engine engine, std::vector<Step>& steps);

}  // namespace genvk::sim::eu
