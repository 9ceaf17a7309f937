#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "simulator/command_streamer/rules/batch_fault.h"
#include "simulator/core/address_space.h"

namespace genvk::sim {

/// The host's view of `count` dwords. `what` names them in the fault if they are not all there.
inline std::span<uint32_t> dwords_at(const AddressSpace& memory, uint64_t address, size_t count,
                                     std::string_view what) {
  const Mapping mapping = memory.find(address);
  if (mapping.size == 0) {
    throw BatchFault("{} at {:#x} is in no object of the submission", what, address);
  }
  const uint64_t offset = address - mapping.address;
  if (count * sizeof(uint32_t) > mapping.size - offset) {
    throw BatchFault("{} at {:#x} runs past the end of its object", what, address);
  }
  return {reinterpret_cast<uint32_t*>(mapping.host + offset), count};
}

}  // namespace genvk::sim
