// What the threads of one workgroup share.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "simulator/core/fault.h"
#include "simulator/core/thread.h"

namespace genvk::sim::eu {

struct Workgroup {
  std::array<uint32_t, 3> id{};
  uint64_t key = 0;  ///< Seeds the garbage in its registers and memory.
  std::span<Thread> threads;
  std::vector<std::byte> shared_memory;
  /// The threads receive both of these in r0. `barrier_id` is already shifted to its position in
  /// r0.2.
  uint32_t shared_memory_index = 0;
  uint32_t barrier_id = 0;
  uint64_t at_barrier = 0;  ///< A bit for each thread that has reached the barrier.
};

inline std::string describe(const Thread& thread) {
  const auto [x, y, z] = thread.group->id;
  return fmt::format("thread {} of workgroup ({}, {}, {})", thread.index, x, y, z);
}

/// Adds the thread to the message of any Fault that `action` throws.
template <typename Action>
void with_thread_in_faults(const Thread& thread, Action action) {
  try {
    action();
  } catch (const Fault& fault) {
    fail("{}, in {}", fault.what(), describe(thread));
  }
}

}  // namespace genvk::sim::eu
