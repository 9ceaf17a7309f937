// The entry to the execution units for a run without the timing model.
#pragma once

#include "hardware/gpu.h"
#include "simulator/core/address_space.h"
#include "simulator/core/dispatch.h"

namespace genvk::sim {

/// Runs every workgroup to its end, or to the first fault. Helper threads live only for the call.
DispatchResult run_dispatch(const hw::Gpu& gpu, const AddressSpace& memory,
                            const Dispatch& dispatch);

}  // namespace genvk::sim
