// Gives the objects of a submission their GPU addresses.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "simulator/core/address_space.h"
#include "simulator/node/device/storage.h"

namespace genvk::sim {

struct Placement {
  std::shared_ptr<Object> object;
  uint64_t bytes = 0;  ///< The object's size, with any padding that was asked for.
  uint64_t alignment = kPageBytes;
  uint64_t limit = 0;  ///< The address at or below which the object must end.
  bool is_pinned = false;
  uint64_t address = 0;  ///< An input if the object is pinned, and otherwise the result.
};

struct AddressRange {
  uint64_t start = 0;
  uint64_t end = 0;
};

/// What the kernel keeps pinned in the global GTT, which on Gen7 is every context's address space
/// too. A display's two frames lie in the first 256 MiB if they can
/// (i915_gem_object_pin_to_display_plane), and contexts and rings at the top.
inline constexpr AddressRange kPinnedInGlobalGtt[] = {{200 << 20, 216 << 20},
                                                      {2046 << 20, uint64_t{2048} << 20}};

/// With `shuffle`, unpinned objects move to a place that depends on it, as after an eviction.
/// Without, they stay where they were if they can. None goes in `reserved`, which is in order of
/// address. Returns the mappings in order of address.
std::vector<Mapping> place_objects(std::span<Placement> placements, std::optional<uint64_t> shuffle,
                                   std::span<const AddressRange> reserved = {});

}  // namespace genvk::sim
