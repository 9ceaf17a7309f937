// The messages that move unformatted bytes between registers and a buffer.
#pragma once

#include <cstdint>

#include "simulator/shared_functions/atomics.h"
#include "simulator/shared_functions/memory.h"
#include "simulator/shared_functions/transfer.h"

namespace genvk::sim::eu {

/// Untyped, scattered, block and atomic messages, whose offsets are into `buffer`.
void access_buffer(const Transfer& transfer, Memory& memory, const Buffer& buffer, Sharing sharing);

/// The same with 64-bit addresses, which nothing bounds.
void access_a64(const Transfer& transfer, Memory& memory);

}  // namespace genvk::sim::eu
