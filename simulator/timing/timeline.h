// The modelled time of one GPU, over all its batches. The entry to the timing model.
#pragma once

#include <atomic>
#include <cstdint>

#include "hardware/commands/packet.h"
#include "simulator/timing/dispatcher.h"

namespace genvk::sim::timing {

/// Time passes only while the GPU works or a batch is submitted. All but `timestamp` belong to the
/// engine's thread.
class Timeline {
 public:
  explicit Timeline(const hw::Gpu& gpu, double latency_scale = 1);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;

  const Parameters& parameters() const { return parameters_; }

  /// Advances the clock by the time that the command streamer takes for `command`.
  void charge(const hw::cmd::View& command);
  /// Runs a walker, which overlaps those before it unless something has stalled.
  TimedResult run(const AddressSpace& memory, const Dispatch& dispatch);
  /// Between batches, the kernel stalls, flushes and invalidates the GPU's caches, and takes time
  /// to submit the next batch.
  void finish_batch();

  /// `now` is the command streamer's current cycle. `drained` is the cycle when all the work that
  /// it has started is done.
  Cycle now() const { return now_; }
  Cycle drained() const { return std::max<Cycle>(now_, drained_); }
  /// Converts a cycle to ticks of the timestamp register.
  uint64_t timestamp(Cycle cycle) const;

 private:
  void pipe_control(const hw::cmd::View& command);
  void flush_data();
  void schedule(Report& report);

  const hw::Gpu& gpu_;
  const Parameters parameters_;
  MemorySystem memory_system_;
  /// The memory system sees one dispatch after the other, so it has a clock of its own.
  Cycle memory_clock_ = 0;
  std::atomic<Cycle> now_ = 0;
  Cycle drained_ = 0;
  uint64_t finished_batches_ = 0;
  /// When each kind of unit, and the thread slots, would be done with the walkers so far.
  Table<Unit, double> units_done_{};
  double slots_done_ = 0;
};

}  // namespace genvk::sim::timing
