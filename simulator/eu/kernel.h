// A kernel, decoded and checked once: its instructions as steps, in blocks.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "simulator/eu/operation.h"
#include "simulator/eu/step.h"

namespace genvk::sim::eu {

/// Instructions that always run together. Only the last may branch, wait, write cr0 or end the
/// thread, and only the first may be where a channel resumes.
struct Block {
  std::span<const Operation> operations;
  std::span<const Step> steps;
  uint32_t sends = 0;
  /// The blocks that the last instruction names. Falling through leads to the next block.
  uint32_t jip = 0;
  uint32_t uip = 0;
  bool is_wait = false;  ///< A `wait` is a block by itself.
  hw::FlagSet flags_read = 0;
  hw::FlagSet flags_left_unread = 0;  ///< Those that it writes, and does not read afterwards.
};

class Kernel {
 public:
  /// Decodes every instruction that can be reached from the start of `code`.
  /// Throws a Fault that names the first illegal one.
  Kernel(std::span<const uint8_t> code, const hw::Traits& traits, Engine engine,
         Observation observation);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;

  /// Decodes `code` unless this host thread has lately decoded the same bytes.
  static std::shared_ptr<const Kernel> cached(std::span<const uint8_t> code,
                                              const hw::Traits& traits, Observation observation);

  std::span<const Operation> operations() const { return operations_; }
  std::span<const Block> blocks() const { return blocks_; }
  size_t instruction_count() const { return operations_.size(); }
  const RegisterSet& read_registers() const { return read_registers_; }
  /// Throws a Fault if no block starts at this byte.
  uint32_t block_at(uint32_t offset) const;

 private:
  void form_blocks(Engine engine);
  void link(Block& block) const;

  hw::Traits traits_;
  Observation observation_;
  std::vector<uint8_t> code_;
  std::vector<Operation> operations_;
  std::vector<Step> steps_;
  std::vector<Block> blocks_;
  RegisterSet read_registers_{};
};

/// The instruction and its place, to begin a fault's message with.
std::string describe(const Operation& op);

}  // namespace genvk::sim::eu
