// What each arithmetic instruction computes in one lane.
#pragma once

#include <array>
#include <cstdint>

#include "simulator/eu/semantics/operation.h"

namespace genvk::sim::eu {

struct LaneInputs {
  /// The sources' bits. An integer from the accumulator has all of its 64.
  std::array<uint64_t, 3> src{};
  uint64_t accumulator = 0;
  bool predicate = false;
};

struct LaneResult {
  uint64_t dst = 0;
  /// The accumulator's new value, or the remainder of a division that gives both results.
  uint64_t second = 0;
  bool flag = false;
};

using LaneFunction = LaneResult (*)(const Operation&, const Thread&, const LaneInputs&);

/// The function must run with the host in the mode that `host_float_mode_for` gives.
LaneFunction lane_function(const Operation& op);
uint32_t host_float_mode_for(const Operation& op, const Thread& thread);

}  // namespace genvk::sim::eu
