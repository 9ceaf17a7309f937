// An instruction with its operands resolved to bytes of a thread.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "hardware/gpu.h"
#include "hardware/isa/instruction.h"
#include "simulator/eu/thread.h"
#include "simulator/shared_functions/request.h"

namespace genvk::sim::eu {

/// A bit for each general register.
using RegisterSet = std::array<uint32_t, hw::kRegisterCount / 32>;

struct Place {
  enum class Kind : uint8_t { Null, Register, Indirect, Accumulator, Immediate };

  Kind kind = Kind::Null;
  hw::Type type = hw::Type::UD;  ///< Of one element, so never a packed vector.
  uint8_t bytes = 4;
  bool negate = false;
  bool absolute = false;
  bool invert = false;  ///< A logical negation.
  /// Indirect: the first word of a0, and how many lanes share each word.
  uint8_t address_word = 0;
  uint8_t lanes_per_address = kMaxLanes;
  /// For each lane: its offset in `Thread::file`, its distance from the address in a0, or its
  /// channel of the accumulator.
  std::array<int16_t, kMaxLanes> offsets{};
  /// Immediate: its bits, and the type that they were encoded with.
  hw::Type encoded_type = hw::Type::UD;
  uint64_t immediate = 0;

  uint64_t constant(unsigned lane) const;
  bool is_modified() const { return negate || absolute || invert; }
};

struct Operation {
  hw::Instruction inst;
  const hw::Traits* traits = nullptr;
  uint32_t offset = 0;  ///< In the kernel.
  uint32_t size = 0;
  uint8_t lanes = 0;
  uint8_t sources = 0;
  hw::Type execution_type = hw::Type::UD;
  LaneMask mask;
  Place dst;
  std::array<Place, 3> src;
  Place accumulator;               ///< Where an unnamed use of the accumulator goes.
  std::optional<Request> request;  ///< For a send whose descriptors are immediate.

  /// The bits are copied: there is no conversion, and no flush of denormals.
  bool is_raw_copy() const;
  /// A move between types, which never flushes a denormal.
  bool is_conversion() const;
  /// A multiplication that cuts its second dword to the low word.
  bool reads_low_word() const;
  bool has_type(hw::Type type) const;
  bool has_indirect_operand() const;
  /// It names a register that the thread itself changes or obeys, such as ce0 or cr0.
  bool touches_thread_state() const;
  /// Adds the general registers that it may read.
  void add_reads(RegisterSet& registers) const;
};

/// Writing `ip` makes the thread jump (IVB volume 4 part 3, 3.3.3.10), so adding a constant to it
/// is a `jmpi` that reaches any distance. Gives that `jmpi`, and any other instruction unchanged.
hw::Instruction with_ip_sum_as_jump(const hw::Instruction& inst);

/// Throws a Fault if the instruction breaks a rule or is not one that compute kernels use.
Operation resolve(const hw::Instruction& decoded, const hw::Traits& traits);

}  // namespace genvk::sim::eu
