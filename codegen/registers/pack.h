// The fallback for register assignment, where the linear scan fails.
#pragma once

#include "codegen/registers/intervals.h"

namespace genvk::codegen {

/// Sets the address of every value, wasting as few registers as it can. Returns false if some value
/// finds no room, and then the addresses mean nothing.
bool pack_registers(Program& program, const Intervals& intervals);

}  // namespace genvk::codegen
