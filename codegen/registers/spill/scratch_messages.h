// The messages that move registers to and from spill slots.
#pragma once

#include <cstdint>
#include <vector>

#include "codegen/machine/builder.h"
#include "hardware/traits.h"

namespace genvk::codegen {

/// Appends such messages to a list of instructions. Slots count registers from the start of the
/// thread's scratch space. The messages move whole registers, and ignore the execution mask.
class ScratchMessages {
 public:
  /// Program::spill_bytes must be final. The staging registers begin at `staging`. If the header
  /// there never changes, this appends the instruction that writes it.
  ScratchMessages(Program& program, Builder& build, uint32_t staging, const hw::Traits& traits);

  /// The extent of `data` says how many registers are moved.
  void store(uint32_t slot, const Operand& data) { transfer(/*is_store=*/true, slot, data); }
  void fill(uint32_t slot, const Operand& data) { transfer(/*is_store=*/false, slot, data); }

 private:
  void transfer(bool is_store, uint32_t slot, Operand data);
  Operand header_for(bool is_joined, uint32_t slot);
  void emit_message(bool is_store, uint32_t slot, const Operand& data);

  Program& program_;
  Builder& build_;
  const hw::Traits& traits_;
  /// The registers in a page, the largest scratch space that the GPU can give a thread.
  const uint32_t page_registers_;
  /// Whether every slot lies in the first page, and in range of a message's own offset.
  const bool all_near_;
  Operand staging_;
};

}  // namespace genvk::codegen
