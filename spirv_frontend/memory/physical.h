// The physical pointers of a Kernel module. Each is one integer, of the module's width.
//
// An access through one is the same IR operation in every storage class. A pass then traces the
// pointer to the memory that it came from (gen_ir/lowering/pointers).
#pragma once

#include "spirv_frontend/memory/pointers.h"

namespace genvk::spirv {

/// `pointer + bytes`. The offset is a signed integer of any width.
Value offset_pointer(ir::Builder& b, Value pointer, Value bytes);

/// The alignment of the address that lies `offset` bytes after one of the given alignment.
inline uint8_t alignment_at(uint32_t alignment, uint64_t offset) {
  const uint64_t bits = offset | alignment | 128;
  return bits & -bits;
}

/// Loads `count` scalars, from element number `first` of the array that a pointer to scalars points
/// into. `first` is an integer of any width. The first of them lies at a multiple of `alignment`
/// bytes; 0 means the size of one. To load or store the pointee itself, use access.h.
Scalars load_elements(Context& context, Id pointer, Value first, uint32_t count,
                      uint32_t alignment = 0);
/// The same for a store. The values must have the width of the pointee.
void store_elements(Context& context, Id pointer, Value first, Scalars values,
                    uint32_t alignment = 0);

/// These are load() and store() for Space::Physical.
Scalars load_physical(Context& context, const Object& pointer, std::span<const Leaf> leaves);
void store_physical(Context& context, const Object& pointer, std::span<const Leaf> leaves,
                    Scalars values);

/// Copies `bytes`, an integer of any width, between two objects that do not overlap in part.
/// `shape` is null, or the type whose scalars the kernel is likely to access there.
void copy_bytes(Context& context, const Object& target, const Object& source, Value bytes,
                const Type* shape);

/// The ir::PointerSpace bits of the memories that a pointer of the storage class can point into.
uint8_t pointer_spaces_of(spv::StorageClass storage);

/// Creates `bytes` of private memory that need not outlive an iteration of the current loop, and
/// returns its address.
Value add_private_memory(Context& context, uint32_t bytes, uint32_t alignment);

}  // namespace genvk::spirv
