#include "simulator/node/command_parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "hardware/commands/decode.h"
#include "hardware/commands/mi.h"
#include "hardware/commands/pipeline.h"
#include "hardware/commands/registers.h"
#include "simulator/node/refusal.h"

namespace genvk::sim {
namespace {

namespace cmd = hw::cmd;
namespace reg = cmd::reg;

constexpr cmd::ByGen<bool> kBoth = true;
constexpr cmd::ByGen<bool> kHaswell{false, true, false, false};

struct AllowedRegisters {
  uint32_t first;
  uint32_t dwords;
  cmd::ByGen<bool> on = kBoth;
  uint32_t bits = ~0U;  ///< If not all, only an immediate load may write it.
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
    {reg::l3_control::kOffset[hw::Gen::Gen7], 1},
    {reg::kL3SplitReadOnly, 1},
    {reg::general(0), 2 * reg::kGeneralCount, kHaswell},
    {reg::kScratch1, 1, kHaswell, reg::kScratch1NoL3Atomics},
    {reg::kRowChicken3, 1, kHaswell,
     reg::kRowChicken3NoL3Atomics << 16 | reg::kRowChicken3NoL3Atomics},
};

/// `value` is what an immediate load writes.
std::string check_register(hw::Gen gen, uint32_t offset, std::optional<uint32_t> value = {}) {
  const bool is_allowed = std::ranges::any_of(kAllowed, [&](const AllowedRegisters& allowed) {
    return allowed.on[gen] && offset - allowed.first < allowed.dwords * 4 &&
           (value.value_or(~0U) & ~allowed.bits) == 0;
  });
  return is_allowed ? "" : fmt::format("the command parser does not allow register {:#x}", offset);
}

/// The other commands that the parser rejects are faults in the command streamer.
std::string check_command(hw::Gen gen, const cmd::View& command) {
  const std::span<const uint32_t> dwords = command.dwords();
  std::string objection;
  switch (cmd::opcode_of(dwords[0])) {
    case cmd::mi_batch_buffer_start::kLayout.opcode:
      return "the command parser cannot follow MI_BATCH_BUFFER_START";
    case cmd::mi_load_register_imm::kLayout.opcode:
      for (size_t at = 1; at + 1 < dwords.size() && objection.empty(); at += 2) {
        objection = check_register(gen, dwords[at], dwords[at + 1]);
      }
      return objection;
    case cmd::mi_load_register_reg::kLayout.opcode:
      for (size_t at = 1; at < dwords.size() && objection.empty(); ++at)
        objection = check_register(gen, dwords[at]);
      return objection;
    case cmd::mi_load_register_mem::kLayout.opcode:
    case cmd::mi_store_register_mem::kLayout.opcode: return check_register(gen, dwords[1]);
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

std::string parse_gen7_batch(hw::Gen gen, std::span<const uint32_t> batch) {
  while (true) {
    require(!batch.empty(), EINVAL, "there is no MI_BATCH_BUFFER_END within the batch's length");
    if (batch[0] == cmd::mi_batch_buffer_end::kLayout.opcode) return "";
    const uint32_t length = cmd::command_length(gen, batch[0]);
    require(length != 0, EINVAL, "the command parser does not recognize a command");
    require(length <= batch.size(), EINVAL, "a command runs past the batch's length");
    std::string objection = check_command(gen, cmd::View(gen, batch.first(length)));
    if (!objection.empty()) return objection;
    batch = batch.subspan(length);
  }
}

}  // namespace genvk::sim
