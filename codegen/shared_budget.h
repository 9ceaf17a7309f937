// How much shared memory the compiler may take for its own purposes.
#pragma once

#include <cstdint>

#include "abi/kernel.h"
#include "hardware/gpu.h"

namespace genvk::codegen {

/// The most shared memory with which about as many of the kernel's workgroups fit on a subslice at
/// once as fit now. It is 0 if any shared memory would leave many threads idle.
uint32_t affordable_shared_bytes(const abi::Interface& interface, uint32_t simd_width,
                                 const hw::Gpu& gpu);

}  // namespace genvk::codegen
