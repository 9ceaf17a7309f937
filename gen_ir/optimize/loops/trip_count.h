// Compile-time trip counts, for unrolling.
#pragma once

#include <cstdint>
#include <optional>

#include "gen_ir/analysis/ranges.h"
#include "gen_ir/optimize/loops/loop_body.h"

namespace genvk::ir {

/// The BreakIf `exit` is taken after at most `iterations` complete iterations.
struct TripCount {
  Value exit;
  uint32_t iterations = 0;
  /// Whether `iterations` is exact for that exit, and not only an upper bound.
  bool is_exact = false;
};

/// The smallest trip count among the loop's exits, if it is at most `limit`. `ranges` may predate
/// earlier unrolling. The float operations that the count depends on are marked kExact, so that no
/// later pass can change their rounding and with it the count.
std::optional<TripCount> find_trip_count(const Shader& shader, LoopBody& body, const Ranges& ranges,
                                         uint32_t limit);

}  // namespace genvk::ir
