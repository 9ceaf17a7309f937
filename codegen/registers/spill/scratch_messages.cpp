// A message's header is Program::header, the thread's r0, which holds its scratch pointer. It is
// copied to the staging registers if it must be changed, or if the GPU has no split sends and the
// data must follow it in one payload. Since those registers are set aside, spill code never needs
// any that the allocator gives out.
#include "codegen/registers/spill/scratch_messages.h"

#include <algorithm>
#include <bit>

#include "codegen/registers/spill/spill.h"
#include "hardware/isa/messages.h"

namespace genvk::codegen {

namespace {

/// The first offset, in registers, that does not fit the 12 bits of a scratch message.
constexpr uint32_t kFirstFarOffset = 4096;
constexpr uint32_t kOwordsPerRegister = 2;
/// The registers of data in a store whose payload is staged.
constexpr uint32_t kStagedDataRegisters = 2;

/// A scratch message has its offset in the descriptor.
hw::Message near_message(bool is_store, uint32_t count, uint32_t offset) {
  return {.kind = is_store ? hw::MessageKind::ScratchWrite : hw::MessageKind::ScratchRead,
          .count = static_cast<uint8_t>(count),
          .scratch_offset = static_cast<uint16_t>(offset)};
}

/// A stateless block message has its offset in the header, and so can address the whole page.
hw::Message far_message(bool is_store, uint32_t count, const hw::Traits& traits) {
  return {.kind = is_store ? hw::MessageKind::OwordBlockWrite : hw::MessageKind::OwordBlockRead,
          .surface = traits.a64_messages ? hw::kStatelessNonCoherent : hw::kStateless,
          .count = static_cast<uint8_t>(count * kOwordsPerRegister)};
}

}  // namespace

uint32_t staging_registers(const hw::Traits& traits) {
  return traits.split_send ? 1 : 1 + kStagedDataRegisters;
}

ScratchMessages::ScratchMessages(Program& program, Builder& build, uint32_t staging,
                                 const hw::Traits& traits)
    : program_(program),
      build_(build),
      traits_(traits),
      page_registers_(traits.max_scratch_bytes / kRegisterBytes),
      all_near_(program.spill_bytes / kRegisterBytes <= std::min(page_registers_, kFirstFarOffset)),
      staging_(build.make_registers(staging_registers(traits), Definition::Phi)) {
  program.values[staging_.value].address = staging * kRegisterBytes;
  if (all_near_ && !traits.split_send && program.spill_bytes != 0)
    build_.move(all_lanes(8), staging_, region(program.header, Type::UD, 4));
}

/// Moves `data` in messages of 1, 2 or 4 registers that each stay in one page. Slots past the first
/// page lie in further ones, Program::scratch_page_stride bytes apart.
void ScratchMessages::transfer(bool is_store, uint32_t slot, Operand data) {
  for (uint32_t left = data.extent / kRegisterBytes; left != 0;) {
    const uint32_t offset = slot % page_registers_;
    // For a far store the limit of two is caution, since the message can encode four: no other
    // driver writes more than two registers with a stateless block message.
    const bool is_short = is_store && (offset >= kFirstFarOffset || !traits_.split_send);
    const uint32_t max_count = is_short ? kStagedDataRegisters : 4;
    const uint32_t count = std::bit_floor(std::min({left, max_count, page_registers_ - offset}));
    emit_message(is_store, slot, data.with_extent(count * kRegisterBytes));
    ++(is_store ? program_.spills : program_.fills);
    slot += count;
    data = data.plus_bytes(count * kRegisterBytes);
    left -= count;
  }
}

Operand ScratchMessages::header_for(bool is_joined, uint32_t slot) {
  const uint32_t page = slot / page_registers_;
  const uint32_t offset = slot % page_registers_;
  const bool is_far = offset >= kFirstFarOffset;
  const Operand r0 = region(program_.header, Type::UD, 4);
  if (!is_joined && !is_far && page == 0) return r0;
  if (!all_near_) build_.move(all_lanes(8), staging_, r0);
  if (page != 0) {
    // Dword 5 of the header is the scratch pointer. A kernel may move it to get more space (Ivy
    // Bridge manual, volume 2 part 2, "Local Memory / Scratch Space").
    build_.emit(Opcode::Add, kScalarLane, staging_.lane(5), r0.lane(5),
                literal(Type::UD, page * program_.scratch_page_stride));
  }
  // Dword 2 is a block message's offset from that pointer, in owords of 16 bytes.
  if (is_far)
    build_.move(kScalarLane, staging_.lane(2), literal(Type::UD, offset * kOwordsPerRegister));
  return staging_;
}

void ScratchMessages::emit_message(bool is_store, uint32_t slot, const Operand& data) {
  const uint32_t count = data.extent / kRegisterBytes;
  const uint32_t offset = slot % page_registers_;
  const bool is_joined = is_store && !traits_.split_send;
  const bool is_split = is_store && traits_.split_send;
  const Operand header = header_for(is_joined, slot);
  if (is_joined)
    build_.move(all_lanes(8 * count), header.plus_bytes(kRegisterBytes), data.with_extent(0));

  const Operand payload = header.with_extent(kRegisterBytes + (is_joined ? data.extent : 0));
  Instruction& inst =
      build_.emit(Kind::Send, all_lanes(count == 1 ? 8 : 16), is_store ? Operand{} : data, payload,
                  is_split ? data : Operand{});
  const hw::Message message = offset >= kFirstFarOffset ? far_message(is_store, count, traits_)
                                                        : near_message(is_store, count, offset);
  inst.send = hw::describe(message, traits_, is_split ? hw::Payloads::Split : hw::Payloads::Joined);
  inst.spill_slot = slot;
  (is_store ? inst.writes : inst.reads) = kSpillMemory;
}

}  // namespace genvk::codegen
