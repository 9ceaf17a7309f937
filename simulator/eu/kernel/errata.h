// The errata of the EU that no single instruction shows. Each is a fault that names it.
#pragma once

#include <vector>

#include "simulator/eu/kernel/kernel.h"

namespace genvk::sim::eu {

/// Appends steps that fault if `op` runs on lanes for which it would misread its source, or in a
/// rounding mode that it does not support.
void append_state_checks(const Operation& op, std::vector<Step>& steps);

/// Whether `op` has an erratum that shows only while cr0 keeps denormals. Only the reference step
/// knows of it.
bool has_denormal_mode_erratum(const Operation& op);

/// Throws a Fault if the kernel's code lacks a workaround that other drivers leave out too, or
/// ignores one of hardware/isa/cautions.cpp.
void check_pedantically(const Kernel& kernel, const hw::Traits& traits);

/// Throws a Fault if the thread, which is ending, has written a flag that it has not read.
void check_flags_were_read(const Thread& thread, const hw::Traits& traits);

}  // namespace genvk::sim::eu
