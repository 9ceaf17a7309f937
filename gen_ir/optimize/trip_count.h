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

/// The least count up to `limit` among the loop's exits. `ranges` may be out of date. The float
/// operations that a count rests on are marked kExact, so that no later pass can make it untrue.
std::optional<TripCount> find_trip_count(const Shader& shader, LoopBody& body, const Ranges& ranges,
                                         uint32_t limit);

}  // namespace genvk::ir
