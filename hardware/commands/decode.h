// Splits a batch into commands, and prints them.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "hardware/commands/catalog.h"

namespace genvk::hw::cmd {

enum class Client : uint8_t { MemoryInterface = 0, Blitter = 2, Render = 3 };

constexpr Client client_of(uint32_t header) { return static_cast<Client>(header >> 29); }

/// The bits of dword 0 that name the command, to compare with Layout::opcode.
constexpr uint32_t opcode_of(uint32_t header) {
  return header & (client_of(header) == Client::Render ? 0xffff0000 : 0xff800000);
}

/// Whether the command only sets state of the 3D pipeline, which compute never reads.
bool is_3d_state(uint32_t header);

/// The length in dwords of any command of the render engine, known to us or not. Zero if the
/// dword starts no such command.
uint32_t command_length(Gen gen, uint32_t header);

/// Null if the command is not one of ours, or the generation lacks it.
const Description* find_command(Gen gen, uint32_t header);

/// "GPGPU_WALKER", or for a command that we don't know, its first dword.
std::string command_name(Gen gen, uint32_t header);

/// One line: the name, and each field that is not zero.
std::string to_text(Gen gen, const Description& description, std::span<const uint32_t> dwords);
std::string command_to_text(Gen gen, std::span<const uint32_t> dwords);

/// A line for each command, with its byte offset, up to MI_BATCH_BUFFER_END.
std::string batch_to_text(Gen gen, std::span<const uint32_t> batch);

}  // namespace genvk::hw::cmd
