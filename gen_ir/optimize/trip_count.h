#pragma once

#include <cstdint>
#include <optional>

#include "gen_ir/analysis/ranges.h"
#include "gen_ir/optimize/loop_body.h"

namespace genvk::ir {

/// An exit that is taken, at the latest, after `iterations` whole iterations.
struct TripCount {
  Value exit;
  uint32_t iterations = 0;
  /// Whether that exit is never taken earlier.
  bool is_exact = false;
};

/// The least count up to `limit` among the loop's exits. `ranges` may be out of date.
std::optional<TripCount> find_trip_count(const Shader& shader, const LoopBody& body,
                                         const Ranges& ranges, uint32_t limit);

}  // namespace genvk::ir
