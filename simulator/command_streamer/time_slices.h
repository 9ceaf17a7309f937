// Shares the GPU with another program, which always has work.
//
// i915 gives two contexts of one priority a time slice each in turn. When ours has had its slice,
// the hardware leaves it at the next command where it may. It lets the running walkers end and
// saves the context, and the other program then has the EUs and the caches. Its batch is not
// interpreted: all that ours can see of it is that the caches are empty, and that time has passed.
#pragma once

#include <cstdint>

#include "simulator/timing/timeline.h"

namespace genvk::sim {

class TimeSlices {
 public:
  /// Without a timeline, a slice lasts for one walker. `divisor` shortens the slices as it does the
  /// kernel's time limits.
  TimeSlices(timing::Timeline* timeline, double divisor);

  void note_walker() { has_run_ = true; }
  /// Lets the other program run if our slice is over, and the command with this header allows it.
  /// Returns whether it ran.
  bool yield_after(uint32_t header, bool is_gpgpu);

 private:
  timing::Timeline* timeline_;
  timing::Cycle length_ = 0;
  timing::Cycle start_ = 0;
  /// Whether this slice has had a walker. One that has not is never ended, so that work progresses.
  bool has_run_ = false;
};

}  // namespace genvk::sim
