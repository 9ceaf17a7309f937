// Gives the objects of a submission their GPU addresses.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "simulator/eu/address_space.h"
#include "simulator/node/storage.h"

namespace genvk::sim {

struct Placement {
  std::shared_ptr<Object> object;
  uint64_t bytes = 0;  ///< With padding.
  uint64_t alignment = kPageBytes;
  uint64_t limit = 0;  ///< It must end at or below this.
  bool is_pinned = false;
  uint64_t address = 0;  ///< Given if pinned, and otherwise the result.
};

/// With `shuffle`, unpinned objects move to a place that depends on it, as after an eviction.
/// Without, they stay where they were if they can. Returns the mappings in order of address.
std::vector<Mapping> place_objects(std::span<Placement> placements,
                                   std::optional<uint64_t> shuffle);

}  // namespace genvk::sim
