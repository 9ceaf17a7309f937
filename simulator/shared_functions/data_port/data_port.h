// The messages that move unformatted bytes between registers and a buffer.
#pragma once

#include <cstdint>

#include "simulator/shared_functions/data_port/atomics.h"
#include "simulator/shared_functions/message/memory.h"
#include "simulator/shared_functions/message/transfer.h"

namespace genvk::sim::eu {

/// A scattered read of fewer than four bytes leaves the rest of its dword undefined.
constexpr uint64_t with_undefined_rest(uint64_t value, unsigned bytes) {
  return value | ((value + 1) * 0x9e3779b1 & ~low_bits(8 * bytes));
}

/// Untyped, scattered, block and atomic messages, whose offsets are into `buffer`.
void access_buffer(const Transfer& transfer, Memory& memory, const Buffer& buffer, Sharing sharing);

/// The same with 64-bit addresses, which nothing bounds.
void access_a64(const Transfer& transfer, Memory& memory);

}  // namespace genvk::sim::eu
