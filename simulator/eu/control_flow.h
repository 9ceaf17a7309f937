#pragma once

#include <cstdint>

#include "simulator/eu/kernel.h"
#include "simulator/eu/thread.h"

namespace genvk::sim::eu {

/// Runs whole blocks until the thread ends, has to wait, or has executed `slice` more
/// instructions. Leaves the host in the thread's float mode. A Fault names its instruction.
void run_thread(const Kernel& kernel, Thread& thread, uint64_t slice);

}  // namespace genvk::sim::eu
