// Interleaves the EU threads of a few workgroups on one host thread.
//
// Running threads in lockstep is fast, but would hide a missing barrier. So the threads are divided
// into teams of at most kMaxLockstep, and the teams run round-robin with time slices of
// pseudo-random length. The threads of a workgroup with a barrier or shared memory are never all in
// one team. A whole round without progress is a deadlock.
//
// For example, four workgroups of four threads with a barrier form two teams of eight. Each team
// has two threads of every workgroup.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "hardware/gpu.h"
#include "simulator/core/dispatch.h"
#include "simulator/eu/dispatch/launcher.h"
#include "simulator/eu/kernel/kernel.h"

namespace genvk::sim::eu {

/// Runs workgroups of a dispatch on one host thread, a few at a time.
class Subslice {
 public:
  /// Subslices that work at the same time have different indices, and so their own scratch space.
  /// When `abandoned` is set, `run` returns early.
  Subslice(const hw::Gpu& gpu, const AddressSpace& memory, const Dispatch& dispatch,
           const Kernel& kernel, unsigned index, unsigned groups_at_once,
           const std::atomic<bool>& abandoned);

  /// How many workgroups must run at once to fill each team with up to kMaxLockstep threads.
  static unsigned groups_for_lockstep(const Dispatch& dispatch);

  /// Runs `count` workgroups, numbered in the walker's order. Throws a Fault.
  void run(uint64_t first, unsigned count);

  const DispatchStatistics& statistics() const { return statistics_; }

 private:
  void form_teams(unsigned groups);
  const Thread* unfinished_thread() const;

  const Dispatch& dispatch_;
  const Kernel& kernel_;
  unsigned index_;
  const std::atomic<bool>& abandoned_;
  std::vector<Thread> threads_;
  std::vector<Workgroup> groups_;
  /// Each team is a set of threads that share a time slice, and so can run in lockstep.
  std::vector<std::vector<Thread*>> teams_;
  std::vector<uint32_t>
      thread_order_;  ///< A workgroup's threads, in the order that fills the teams.
  Launcher launcher_;
  DispatchStatistics statistics_;
};

}  // namespace genvk::sim::eu
