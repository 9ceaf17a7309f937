#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "hardware/gpu.h"
#include "simulator/eu/dispatch.h"
#include "simulator/eu/kernel.h"
#include "simulator/shared_functions/shared_functions.h"

namespace genvk::sim::eu {

/// Runs workgroups of a dispatch on one host thread, one after the other, as a subslice would.
class WorkgroupRunner {
 public:
  /// Runners that work at the same time have different indices, and so their own scratch space.
  /// When `abandoned` is set, `run` returns early.
  WorkgroupRunner(const hw::Gpu& gpu, const AddressSpace& memory, const Dispatch& dispatch,
                  const Kernel& kernel, unsigned index, const std::atomic<bool>& abandoned);

  /// Throws a Fault that names the workgroup, the thread and the instruction.
  void run(const std::array<uint32_t, 3>& group);

  const DispatchStatistics& statistics() const { return statistics_; }

 private:
  uint32_t dispatch_mask(unsigned index) const;
  void write_payload(Thread& thread, uint32_t slot) const;
  void start(Thread& thread);
  void run_slice(std::span<Thread* const> threads);
  [[noreturn]] void hang(const char* reason) const;

  const hw::Gpu& gpu_;
  const Dispatch& dispatch_;
  const Kernel& kernel_;
  unsigned index_;
  const std::atomic<bool>& abandoned_;
  std::vector<Thread> threads_;
  /// The threads that share a time slice, and so may form convoys.
  std::vector<std::vector<Thread*>> teams_;
  SharedFunctions shared_functions_;
  std::array<uint32_t, 3> group_{};
  uint64_t key_ = 0;  ///< Of the workgroup's garbage and slices.
  uint64_t executed_ = 0;
  DispatchStatistics statistics_;
};

inline uint32_t thread_count(const Walker& walker) {
  return walker.threads[0] * walker.threads[1] * walker.threads[2];
}

}  // namespace genvk::sim::eu
