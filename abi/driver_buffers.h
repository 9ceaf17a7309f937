// Buffers that the driver binds for a kernel, to make up for what older GPUs lack. They appear in
// the binding table as bindings of a descriptor set that no program can have.
#pragma once

#include <cstdint>

#include "abi/arguments.h"
#include "abi/kernel.h"

namespace genvk::abi {

inline constexpr uint32_t kDriverSet = ~0U;

/// The bindings of kDriverSet.
enum class DriverBuffer : uint8_t {
  /// A qword for each allocation that has a device address: where the GPU finds it now.
  AllocationTable,
  /// All that the GPU can reach, so that an offset is a GPU address.
  AddressSpace,
  /// Element n has n bytes for each thread slot.
  PrivateMemory,
  /// The SamplerFilters of sampled_images.h, and then a TexelPlacement (storage_images.h) for each
  /// entry of the binding table.
  TexelPlacements,
  /// The shader's constant data, whose entry it takes, and then the surfaces' sizes and addresses,
  /// and an OpenCL kernel's arguments.
  SurfaceArguments,
};
/// The most entries that they take beside the constant data's.
inline constexpr uint32_t kDriverBuffers = 4;

/// Where argument::kSurfaceSizes lies in the SurfaceArguments buffer. The other arguments up to
/// argument::kSetSlots follow it.
inline uint32_t surface_arguments_offset(const Interface& interface) {
  return (interface.constant_data.size() + 3) & ~3U;
}
inline constexpr uint32_t kSurfaceArgumentBytes = argument::kSetSlots - argument::kSurfaceSizes;

// Where the kernel moves memory between submissions, a device address cannot be a GPU address. Its
// top bits are then the allocation's place in the table, and its low dword is the offset.

inline constexpr uint32_t kAllocationShift = 44;
inline constexpr uint32_t kAllocationEntryBytes = 8;

/// An allocation starts in the middle of its range, so that a pointer which lies far to either
/// side of it still names it.
constexpr uint64_t indexed_address(uint32_t allocation) {
  return (2 * uint64_t{allocation} + 1) << (kAllocationShift - 1);
}

}  // namespace genvk::abi
