#pragma once

#include <array>
#include <cstddef>

#include "simulator/shared_functions/message/transfer.h"

namespace genvk::sim::eu {

enum class Sharing : uint8_t { OneHostThread, AllHostThreads };

/// The aligned element of each lane. A null one is out of bounds, and replies with zero.
using AtomicTargets = std::array<std::byte*, 16>;

/// Carries out the lanes in order, and stores their replies if the message has any.
void run_atomics(const Transfer& transfer, const AtomicTargets& targets, Sharing sharing);

}  // namespace genvk::sim::eu
