// Reads ahead in a batch, to tell how a walker's accesses must be tracked.
#pragma once

#include <cstdint>

#include "hardware/family.h"
#include "simulator/core/address_space.h"

namespace genvk::sim {

/// Whether the commands from `address` on include a walker. This answers true if it cannot tell.
/// The end of a second-level batch returns to commands that it does not see.
bool may_reach_a_walker(hw::Gen gen, const AddressSpace& memory, uint64_t address,
                        bool is_second_level);

/// Whether the commands from `address` on continue the last walker's dispatch: the next walker has
/// the same state, and does not start at the first workgroup. Such pieces may share bytes as freely
/// as workgroups do.
bool resumes_a_dispatch(hw::Gen gen, const AddressSpace& memory, uint64_t address);

}  // namespace genvk::sim
