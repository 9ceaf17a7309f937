// The kernel's scan of a Gen7 batch, which decides whether the batch may reach registers.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "hardware/gpu.h"

namespace genvk::sim {

/// What the parser objects to, which leaves the batch unprivileged; empty if nothing. Throws a
/// Refusal if the batch is malformed.
std::string parse_gen7_batch(hw::Gen gen, std::span<const uint32_t> batch);

}  // namespace genvk::sim
