#pragma once

#include <algorithm>
#include <cmath>

#include "simulator/timing/machine/parameters.h"

namespace genvk::sim::timing {

/// The simulation quantum, in cycles. The EUs take turns at running this long, so their requests
/// can arrive this much out of order.
inline constexpr Cycle kWindow = 32;

/// A shared unit, modelled as a first-come, first-served queue with a fixed service time for each
/// item.
class Server {
 public:
  Server() = default;
  explicit Server(double cycles_per_item)
      : ticks_per_item_(std::lround(cycles_per_item * kTicksPerCycle)) {}

  /// Queues `items` at cycle `now`, and returns the cycle when they are done. Idle time within the
  /// last kWindow cycles can still be used. Otherwise an EU whose turn comes late would wait for
  /// requests that are later than its own.
  Cycle serve(Cycle now, unsigned items = 1) {
    const int64_t work = items * ticks_per_item_;
    busy_ += work;
    free_ = std::max(free_, (now - kWindow) * kTicksPerCycle) + work;
    return std::max(free_, now * kTicksPerCycle + work) / kTicksPerCycle;
  }

  /// The cycles that it has worked since the last call.
  double take_busy_cycles() {
    const double cycles = static_cast<double>(busy_) / kTicksPerCycle;
    busy_ = 0;
    return cycles;
  }

 private:
  static constexpr int64_t kTicksPerCycle = 256;

  int64_t ticks_per_item_ = kTicksPerCycle;
  int64_t free_ = 0;
  int64_t busy_ = 0;
};

}  // namespace genvk::sim::timing
