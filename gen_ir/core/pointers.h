// The immediate of an access through one of OpenCL's pointers.
#pragma once

#include <bit>
#include <cstdint>

#include "gen_ir/core/opcodes.h"

namespace genvk::ir {

/// OpenCL's address spaces. A generic pointer may point into several.
enum PointerSpace : uint8_t {
  kPrivateSpace = 1,
  kLocalSpace = 2,
  kGlobalSpace = 4,
  kConstantSpace = 8,
};

struct PointerAccess {
  /// The operation of an AtomicPointer.
  AtomicOp atomic{};
  /// The PointerSpace bits. They matter only if the pointer cannot be traced to its region.
  uint8_t spaces = 0;
  /// Whether a StorePointer of Undef makes its whole private region undefined, as in discard.h.
  bool is_discard = false;
  uint8_t unused = 0;

  static PointerAccess from(uint64_t immediate) {
    return std::bit_cast<PointerAccess>(static_cast<uint32_t>(immediate));
  }
  uint64_t immediate() const { return std::bit_cast<uint32_t>(*this); }
};

}  // namespace genvk::ir
