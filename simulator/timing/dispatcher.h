// The thread dispatcher of the timing model, which runs one walker as a discrete-event simulation.
//
// Threads start as hardware thread slots, barriers and shared memory become free. The main loop
// finds the earliest event, and lets every EU run for kWindow cycles from there (quantum-based
// synchronization). So requests reach shared units at most kWindow cycles out of order.
//
// For example, workgroups that use 32 KiB of shared memory run two to a subslice. A third starts
// when the last thread of one of them has ended.
#pragma once

#include "hardware/gpu.h"
#include "simulator/core/dispatch.h"
#include "simulator/timing/machine/report.h"
#include "simulator/timing/memory/memory_system.h"

namespace genvk::sim::timing {

struct TimedResult {
  DispatchResult result;
  Report report;
};

/// As `run_dispatch`, but on this host thread alone, and with the GPU's threads interleaved as the
/// model has them. The EUs are idle at `start`, and the memory system has seen no later cycle.
TimedResult run_timed(const hw::Gpu& gpu, const Parameters& parameters, MemorySystem& memory_system,
                      const AddressSpace& memory, const Dispatch& dispatch, Cycle start);

}  // namespace genvk::sim::timing
