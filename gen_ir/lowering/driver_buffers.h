// The passes that use the driver's own buffers (abi/driver_buffers.h).
#pragma once

#include "abi/driver_buffers.h"
#include "gen_ir/core/builder.h"
#include "gen_ir/core/shader.h"

namespace genvk::ir {

/// Builds the descriptor of a driver buffer, and declares the buffer as a resource on its first
/// use. It must be called before lower_resources.
Value driver_descriptor(Shader& shader, Builder& builder, abi::DriverBuffer buffer);

/// Reads a dword of a buffer that no dispatch writes.
Value read_driver_buffer(Shader& shader, Builder& builder, abi::DriverBuffer buffer, Value offset);

/// Adds a binding table entry for a buffer with `bytes` for each ThreadSlot, and returns its index.
/// It must be called after lower_resources.
uint32_t add_thread_memory(Shader& shader, uint32_t bytes);

/// Returns the binding table index of the SurfaceArguments buffer, which takes over the entry of
/// the constant data if there is one. It must be called after lower_resources.
uint32_t add_surface_arguments(Shader& shader);

/// Turns each device address into a GPU address, through the AllocationTable buffer. With
/// `through_surface`, for a GPU without 64-bit addressing, each access also becomes an access to
/// the AddressSpace buffer.
void lower_indexed_addresses(Shader& shader, bool through_surface);

/// Moves the private arrays from scratch space to the PrivateMemory buffer. The width must be
/// chosen, and the resources lowered.
void lower_private_memory(Shader& shader, uint32_t simd_width);

}  // namespace genvk::ir
