#pragma once

#include <cstdint>
#include <span>

#include "simulator/eu/kernel.h"
#include "simulator/eu/thread.h"

namespace genvk::sim::eu {

/// Runs up to kLongestConvoy threads until each has ended or has to wait, or until one of them
/// could have executed `slice` more instructions. Returns how many they executed in all, and
/// leaves the host in their float mode. A Fault names its instruction and its thread.
uint64_t run_threads(const Kernel& kernel, std::span<Thread* const> threads, uint64_t slice);

}  // namespace genvk::sim::eu
