// The descriptor heap, for bindless descriptors: one array of slots, each a surface state or a
// sampler state. A kernel names such a descriptor by its slot, and needs no table entry for it.
#pragma once

#include <cstdint>

#include "abi/binding_table.h"

namespace genvk::abi {

/// Where a binding lies among the slots of its descriptor set.
struct HeapPlace {
  /// Its first slot, counted from the set's.
  uint32_t first = 0;
  /// The slots of one array element, or 0 for a binding that is not in the heap. The last of them
  /// holds its sampler, or its raw view.
  uint32_t stride = 0;
  bool has_variable_count = false;

  explicit operator bool() const { return stride != 0; }
  bool operator==(const HeapPlace&) const = default;
};

namespace heap {

inline constexpr uint32_t kSlotBytes = 64;
/// A message names its surface state in 20 bits.
inline constexpr uint32_t kSlots = 1U << 20;
/// This slot's surface is the heap itself, as a buffer.
inline constexpr uint32_t kOwnSlot = 255;
/// No set has a slot below this one, so a slot never equals an index in the binding table.
inline constexpr uint32_t kFirstSetSlot = 256;
static_assert(kMaxSurfaces <= kOwnSlot);

/// Where a surface state holds its 64-bit address.
inline constexpr uint32_t kAddressByte = 32;
/// Where it holds what argument::kSurfaceSizes would. The hardware has a clear colour there, which
/// it ignores for a surface without compression.
inline constexpr uint32_t kSizeByte = 48;

}  // namespace heap

}  // namespace genvk::abi
