#pragma once

#include <cstddef>

#include "simulator/shared_functions/transfer.h"

namespace genvk::sim::eu {

enum class Sharing : uint8_t { OneHostThread, AllHostThreads };

/// Carries out one lane of an atomic message on the aligned element at `target`, and stores its
/// reply if the message has one. A null target is out of bounds, and replies with zero.
void run_atomic(const Transfer& transfer, unsigned lane, std::byte* target, Sharing sharing);

}  // namespace genvk::sim::eu
