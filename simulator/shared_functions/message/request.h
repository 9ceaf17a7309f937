#pragma once

#include <cstdint>

#include "hardware/gpu.h"
#include "hardware/isa/messages.h"

namespace genvk::sim::eu {

/// A send whose descriptor has been decoded, and whose payload and response lengths have been
/// checked.
struct Request {
  hw::Message message;
  hw::MessageLayout layout;
  /// The byte offsets of the two payloads and of the response in `Thread::file`.
  uint16_t payload = 0;
  uint16_t second_payload = 0;
  uint16_t response = 0;
  /// Whether neither the addresses nor the data straddle the two payloads. Only then are the next
  /// two byte offsets valid.
  bool is_contiguous = false;
  uint16_t addresses = 0;
  uint16_t data = 0;
  uint8_t first_length = 0;  ///< The length of the first payload, in registers.
  uint8_t exec_size = 0;
  bool no_mask = false;
  bool discards_response = false;
  /// The surface state's byte offset from the bindless base.
  uint32_t bindless_offset = 0;
};

/// `fields` are those of `inst`, with any descriptor from a0 filled in. Throws a Fault for a
/// message that the GPU lacks, or whose lengths do not fit it.
Request make_request(const hw::Instruction& inst, const hw::SendFields& fields,
                     const hw::Traits& traits);

}  // namespace genvk::sim::eu
