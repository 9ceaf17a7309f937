#pragma once

#include <cstdint>

#include "hardware/gpu.h"
#include "hardware/isa/messages.h"

namespace genvk::sim::eu {

/// A send whose message is understood and whose lengths are right.
struct Request {
  hw::Message message;
  hw::MessageLayout layout;
  /// Bytes of the register file.
  uint16_t payload = 0;
  uint16_t second_payload = 0;
  uint16_t response = 0;
  /// Where the addresses and the data lie, if neither is divided between the two payloads.
  bool is_whole = false;
  uint16_t addresses = 0;
  uint16_t data = 0;
  uint8_t first_length = 0;  ///< The registers of the first payload.
  uint8_t exec_size = 0;
  bool no_mask = false;
  bool discards_response = false;
  uint32_t bindless_offset = 0;  ///< Of the surface state, from the bindless base.
};

/// `fields` are those of `inst`, with any descriptor from a0 filled in. Throws a Fault for a
/// message that the GPU lacks, or whose lengths do not fit it.
Request make_request(const hw::Instruction& inst, const hw::SendFields& fields,
                     const hw::Traits& traits);

}  // namespace genvk::sim::eu
