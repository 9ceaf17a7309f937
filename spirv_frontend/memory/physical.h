// The physical pointers of a Kernel module. Each is one integer, of the module's width.
//
// An access through one is the same IR operation in every storage class. A pass then traces the
// pointer to the memory that it came from (gen_ir/lowering/pointers).
#pragma once

#include "spirv_frontend/memory/pointers.h"

namespace genvk::spirv {

/// `pointer + bytes`. The offset is a signed integer of any width.
Value offset_pointer(ir::Builder& b, Value pointer, Value bytes);

/// Loads `count` scalars, from element number `first` of the array that a pointer to scalars points
/// into. `first` is an integer of any width. The first of them lies at a multiple of `alignment`
/// bytes; 0 means the size of one. To load or store the pointee itself, use access.h.
Scalars load_elements(Context& context, Id pointer, Value first, uint32_t count,
                      uint32_t alignment = 0);
/// The same for a store. The values must have the width of the pointee.
void store_elements(Context& context, Id pointer, Value first, Scalars values,
                    uint32_t alignment = 0);

/// Puts a table of the compiler's own, which must have static storage, into the constant data once.
/// Returns its byte offset, for Op::LoadConstant.
uint32_t add_constant_words(Context& context, std::span<const uint32_t> words);

/// These are load() and store() for Space::Physical.
Scalars load_physical(Context& context, const Object& pointer, std::span<const Leaf> leaves);
void store_physical(Context& context, const Object& pointer, std::span<const Leaf> leaves,
                    Scalars values);

/// The ir::PointerSpace bits of the memories that a pointer of the storage class can point into.
uint8_t pointer_spaces_of(spv::StorageClass storage);

/// Creates `bytes` of private memory that need not outlive an iteration of the current loop, and
/// returns its address.
Value add_private_memory(Context& context, uint32_t bytes, uint32_t alignment);

}  // namespace genvk::spirv
