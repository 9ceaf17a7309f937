// The limits that i915 puts on a batch, with their defaults from Kconfig.profile, in modelled time.
//
// The kernel's timers start at moments that a program cannot know, so each is taken to start at
// the worst one.
#pragma once

#include "hardware/commands/registers.h"
#include "hardware/gpu.h"
#include "simulator/timing/machine/report.h"

namespace genvk::sim {

inline constexpr double kHeartbeatMilliseconds = 2500;

struct TimeLimits {
  /// Faults if the kernel would have reset the GPU before this walker ended.
  void check(const hw::Gpu& gpu, const timing::Parameters& parameters,
             hw::cmd::reg::PreemptionLevel level, const timing::Report& walker) const;

  double divisor = 1;
  /// Without the heartbeat, the older hangcheck watches the GPU, and preemption has no timeout.
  bool has_heartbeat = true;
  bool has_request_timeout = true;
  /// When the kernel got the batch. Its time in the queue counts, except for hangcheck.
  timing::Cycle submitted = 0;
  timing::Cycle started = 0;
};

}  // namespace genvk::sim
