// The kernel's scan of a Gen7 batch, which decides whether the batch may reach registers.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "hardware/gpu.h"

namespace genvk::sim {

/// Returns the reason why the batch must run unprivileged, or "" if there is none. Throws a Refusal
/// if the batch is malformed.
std::string scan_batch(const hw::Traits& traits, std::span<const uint32_t> batch);

}  // namespace genvk::sim
