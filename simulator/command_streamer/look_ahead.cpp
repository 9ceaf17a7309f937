#include "simulator/command_streamer/look_ahead.h"

#include "hardware/commands/decode.h"
#include "hardware/commands/mi.h"
#include "hardware/commands/pipeline.h"
#include "simulator/command_streamer/memory_access.h"

namespace genvk::sim {
namespace {

namespace cmd = hw::cmd;
namespace walker = cmd::gpgpu_walker;

uint32_t header_at(const AddressSpace& memory, uint64_t address) {
  return dwords_at(memory, address, 1, "a later command")[0];
}

}  // namespace

bool may_reach_a_walker(hw::Gen gen, const AddressSpace& memory, uint64_t address,
                        bool is_second_level) {
  while (true) {
    const uint32_t header = header_at(memory, address);
    const uint32_t opcode = cmd::opcode_of(header);
    if (opcode == cmd::mi_batch_buffer_end::kLayout.opcode) return is_second_level;
    const uint32_t length = cmd::command_length(gen, header);
    if (length == 0 || opcode == walker::kLayout.opcode ||
        opcode == cmd::mi_batch_buffer_start::kLayout.opcode) {
      return true;
    }
    address += length * sizeof(uint32_t);
  }
}

bool resumes_a_dispatch(hw::Gen gen, const AddressSpace& memory, uint64_t address) {
  const auto opcode = [&] { return cmd::opcode_of(header_at(memory, address)); };
  while (opcode() == cmd::media_state_flush::kLayout.opcode)
    address += cmd::media_state_flush::kLayout.bytes(gen);
  if (opcode() != walker::kLayout.opcode) return false;
  const cmd::View next(
      gen, dwords_at(memory, address, walker::kLayout.bytes(gen) / 4, "a later walker"));
  return (next.get(walker::kStartX) | next.get(walker::kStartY) | next.get(walker::kStartZ)) != 0;
}

}  // namespace genvk::sim
