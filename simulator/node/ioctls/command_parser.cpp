#include "simulator/node/ioctls/command_parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "hardware/commands/decode.h"
#include "hardware/commands/mi.h"
#include "hardware/commands/pipeline.h"
#include "hardware/commands/registers.h"
#include "simulator/node/device/refusal.h"

namespace genvk::sim {
namespace {

namespace cmd = hw::cmd;
namespace reg = cmd::reg;

struct AllowedRegisters {
  uint32_t first;
  uint32_t dwords;
  bool is_extended = false;  ///< Allowed only with the trait `parser_allows_general_registers`.
  /// The bits that may be set. If not all, only an immediate load may write the register.
  uint32_t bits = ~0U;
};

constexpr AllowedRegisters kAllowed[] = {
    {reg::kComputeInvocations, 2},
    {0x2300, 22},  // The 3D pipeline's statistics.
    {reg::kTimestamp, 2},
    {reg::kPredicateSource0, 4},
    {0x2420, 1},  // This and the next are the parameters of an indirect draw.
    {0x2430, 5},
    {reg::kDispatchX, 3},
    {0x5200, 8},  // These three belong to stream output.
    {0x5240, 8},
    {0x5280, 4},
    {reg::kL3Queue, 1},
    {0xb020, 1},  // The partition of L3, on the GPUs that have a parser.
    {reg::kL3SplitReadOnly, 1},
    {reg::general(0), 2 * reg::kGeneralCount, true},
    {reg::kScratch1, 1, true, reg::kScratch1NoL3Atomics},
    {reg::kRowChicken3, 1, true, reg::kRowChicken3NoL3Atomics << 16 | reg::kRowChicken3NoL3Atomics},
};

/// Returns why the parser rejects an access to this register, or "" if it allows it. `value` is
/// what an immediate load writes.
std::string check_register(const hw::Traits& traits, uint32_t offset,
                           std::optional<uint32_t> value = {}) {
  const bool is_allowed = std::ranges::any_of(kAllowed, [&](const AllowedRegisters& allowed) {
    return (!allowed.is_extended || traits.i915.parser_allows_general_registers) &&
           offset - allowed.first < allowed.dwords * 4 &&
           (value.value_or(~0U) & ~allowed.bits) == 0;
  });
  return is_allowed ? "" : fmt::format("the command parser does not allow register {:#x}", offset);
}

/// Returns why the parser rejects this command, or "". The other commands that the kernel's parser
/// rejects are left to fault in the command streamer.
std::string check_command(const hw::Traits& traits, const cmd::View& command) {
  const std::span<const uint32_t> dwords = command.dwords();
  std::string objection;
  switch (cmd::opcode_of(dwords[0])) {
    case cmd::mi_batch_buffer_start::kLayout.opcode:
      return "the command parser cannot follow MI_BATCH_BUFFER_START";
    case cmd::mi_load_register_imm::kLayout.opcode:
      for (size_t at = 1; at + 1 < dwords.size() && objection.empty(); at += 2) {
        objection = check_register(traits, dwords[at], dwords[at + 1]);
      }
      return objection;
    case cmd::mi_load_register_reg::kLayout.opcode:
      for (size_t at = 1; at < dwords.size() && objection.empty(); ++at)
        objection = check_register(traits, dwords[at]);
      return objection;
    case cmd::mi_load_register_mem::kLayout.opcode:
    case cmd::mi_store_register_mem::kLayout.opcode: return check_register(traits, dwords[1]);
    case cmd::pipe_control::kLayout.opcode:
      if (command.get<bool>(cmd::pipe_control::kNotify) ||
          command.get<bool>(cmd::pipe_control::kWriteRegister)) {
        return "the command parser allows no PIPE_CONTROL that interrupts or writes a register";
      }
      return "";
    default: return "";
  }
}

}  // namespace

std::string scan_batch(const hw::Traits& traits, std::span<const uint32_t> batch) {
  while (true) {
    require(!batch.empty(), EINVAL, "there is no MI_BATCH_BUFFER_END within the batch's length");
    if (batch[0] == cmd::mi_batch_buffer_end::kLayout.opcode) return "";
    const uint32_t length = cmd::command_length(traits.gen, batch[0]);
    require(length != 0, EINVAL, "the command parser does not recognize a command");
    require(length <= batch.size(), EINVAL, "a command runs past the batch's length");
    std::string objection = check_command(traits, cmd::View(traits.gen, batch.first(length)));
    if (!objection.empty()) return objection;
    batch = batch.subspan(length);
  }
}

}  // namespace genvk::sim
