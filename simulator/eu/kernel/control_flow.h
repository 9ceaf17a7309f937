#pragma once

#include <cstdint>
#include <span>

#include "simulator/core/dispatch.h"
#include "simulator/core/thread.h"
#include "simulator/eu/kernel/kernel.h"

namespace genvk::sim::eu {

/// Runs the basic block that the threads are at, and counts its sends. The host must already be in
/// their float mode. Returns true if they can continue in lockstep.
bool run_block(const Kernel& kernel, Lockstep lockstep, DispatchStatistics& statistics);

/// Runs up to kMaxLockstep threads until each has ended or has to wait, or until one of them
/// could have executed `slice` more instructions. Counts those and the sends, and leaves the host
/// in the threads' float mode. A Fault names its instruction and its thread.
void run_threads(const Kernel& kernel, std::span<Thread* const> threads, uint64_t slice,
                 DispatchStatistics& statistics);

}  // namespace genvk::sim::eu
