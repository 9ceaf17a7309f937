// The errata of the EU that no single instruction shows. Each is a fault that names it.
#pragma once

#include <vector>

#include "simulator/eu/kernel/kernel.h"

namespace genvk::sim::eu {

/// Appends a step that faults if `op` runs on lanes for which it would misread its source.
void append_lane_checks(const Operation& op, std::vector<Step>& steps);

/// Throws a Fault if an `else` of the kernel may skip its `endif`.
void check_else_joins(const Kernel& kernel, const hw::Traits& traits);

/// Throws a Fault if the thread, which is ending, has written a flag that it has not read.
void check_flags_were_read(const Thread& thread, const hw::Traits& traits);

}  // namespace genvk::sim::eu
