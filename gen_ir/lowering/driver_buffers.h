// What older GPUs lack is made up for with buffers that the driver binds, in a set of its own.
#pragma once

#include "gen_ir/builder.h"
#include "gen_ir/shader.h"

namespace genvk::ir {

inline constexpr uint32_t kDriverSet = ~0U;

/// The bindings of kDriverSet.
enum class DriverBuffer : uint8_t {
  /// A qword for each allocation that has a device address: where the GPU finds it now.
  AllocationTable,
  /// All that the GPU can reach, so that an offset is a GPU address.
  AddressSpace,
  /// Element n has n bytes for each thread slot.
  PrivateMemory,
  /// The SamplerFilters of codegen/border_weights.h, and then a TexelPlacement for each entry of
  /// the binding table: see codegen/texel_window.h.
  TexelPlacements,
  /// The shader's constant data, whose entry it takes, and then the surfaces' sizes and addresses.
  SurfaceArguments,
};
/// The most entries that they take beside the constant data's.
inline constexpr uint32_t kDriverBuffers = 4;

/// Declares the buffer if the shader has not used it yet. Call it before lower_resources.
Value driver_descriptor(Shader& shader, Builder& builder, DriverBuffer buffer);

/// Reads a dword of a buffer that no dispatch writes.
Value read_driver_buffer(Shader& shader, Builder& builder, DriverBuffer buffer, Value offset);

/// Adds a binding table entry with that many bytes for each ThreadSlot, and gives its index. The
/// resources must be lowered.
uint32_t add_thread_memory(Shader& shader, uint32_t bytes);

/// The same for the SurfaceArguments buffer.
uint32_t add_surface_arguments(Shader& shader);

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

/// Turns each device address into a GPU address by the table. With `through_surface`, for a GPU
/// without 64-bit addresses, the access also becomes one to the AddressSpace buffer.
void lower_indexed_addresses(Shader& shader, bool through_surface);

/// Moves the private arrays from scratch space to the PrivateMemory buffer. The width must be
/// chosen, and the resources lowered.
void lower_private_memory(Shader& shader, uint32_t simd_width);

}  // namespace genvk::ir
