#include "hardware/commands/decode.h"

#include <fmt/format.h>

#include "hardware/commands/mi.h"
#include "hardware/commands/pipeline.h"

namespace genvk::hw::cmd {
namespace {

constexpr uint32_t kSingleDwordPipeline = 1;
constexpr uint32_t kMediaPipeline = 2;
constexpr uint32_t k3dPipeline = 3;
constexpr uint32_t kVertexFetchStatistics = render_opcode(1, 0, 0x0b);

uint32_t pipeline_of(uint32_t header) { return (header >> 27) & 3; }

uint32_t mi_length(Gen gen, uint32_t header) {
  const uint32_t opcode = opcode_of(header);
  if (opcode < mi_opcode(0x10)) return 1;
  if (opcode == mi_store_data_imm::kLayout.opcode) {
    return (header & ByGen<uint32_t>{0x3f, 0x3ff}[gen]) + 2;
  }
  return (header & 0xff) + 2;
}

uint32_t render_length(uint32_t header) {
  if (pipeline_of(header) == kSingleDwordPipeline) return 1;
  // The walker keeps flags where the other media commands have the top of their length.
  const bool is_long =
      pipeline_of(header) == kMediaPipeline && opcode_of(header) != gpgpu_walker::kLayout.opcode;
  return (header & (is_long ? 0xffff : 0xff)) + 2;
}

/// Prints the dwords that follow the fixed part of a command of variable length.
std::string tail_to_text(std::span<const uint32_t> dwords) {
  std::string text;
  for (const uint32_t dword : dwords) text += fmt::format(" {:#x}", dword);
  return text;
}

}  // namespace

bool is_3d_state(uint32_t header) {
  if (client_of(header) != Client::Render) return false;
  const uint32_t opcode = (header >> 24) & 7;
  return (pipeline_of(header) == k3dPipeline && opcode <= 1) ||
         opcode_of(header) == kVertexFetchStatistics;
}

uint32_t command_length(Gen gen, uint32_t header) {
  switch (client_of(header)) {
    case Client::MemoryInterface: return mi_length(gen, header);
    case Client::Render: return render_length(header);
    default: return 0;
  }
}

const Description* find_command(Gen gen, uint32_t header) {
  for (const Description& command : all_commands()) {
    if (command.layout->opcode == opcode_of(header) && command.layout->exists(gen)) return &command;
  }
  return nullptr;
}

std::string command_name(Gen gen, uint32_t header) {
  if (const Description* command = find_command(gen, header))
    return std::string(command->layout->name);
  return fmt::format("{} {:#010x}", is_3d_state(header) ? "3D state" : "unknown command", header);
}

std::string to_text(Gen gen, const Description& description, std::span<const uint32_t> dwords) {
  std::string text(description.layout->name);
  const View view(gen, dwords);
  for (const Field* field : description.fields) {
    const uint64_t value = view.get(*field);
    if (value == 0) continue;
    const Place place = field->place[gen];
    if (place.high == place.low) {
      text += fmt::format(" {}", field->name);
    } else if (field->kind == Kind::Address || value > 0xffff) {
      text += fmt::format(" {}={:#x}", field->name, value);
    } else {
      text += fmt::format(" {}={}", field->name, value);
    }
  }
  return text;
}

std::string command_to_text(Gen gen, std::span<const uint32_t> dwords) {
  const Description* command = find_command(gen, dwords[0]);
  if (command == nullptr) return command_name(gen, dwords[0]);
  const size_t described = command->fields.empty() ? 1 : command->layout->dwords[gen];
  const std::string text = to_text(gen, *command, dwords);
  return dwords.size() > described ? text + tail_to_text(dwords.subspan(described)) : text;
}

std::string batch_to_text(Gen gen, std::span<const uint32_t> batch) {
  std::string text;
  for (size_t at = 0; at < batch.size();) {
    const uint32_t length = command_length(gen, batch[at]);
    if (length == 0 || length > batch.size() - at) {
      return text + fmt::format("{:04x}: {}, incomplete\n", at * 4, command_name(gen, batch[at]));
    }
    text += fmt::format("{:04x}: {}\n", at * 4, command_to_text(gen, batch.subspan(at, length)));
    if (opcode_of(batch[at]) == mi_batch_buffer_end::kLayout.opcode) break;
    at += length;
  }
  return text;
}

}  // namespace genvk::hw::cmd
