// Loads and stores of values that are lists of scalars. aggregates.h also takes large values.
#pragma once

#include "spirv_frontend/memory/pointers.h"

namespace genvk::spirv {

/// Loads the whole pointee.
Scalars load(Context& context, const Object& pointer);
void store(Context& context, const Object& pointer, const Object& object);
/// Emits one load, store or atomic. Its operands are the address that lies `offset` bytes after the
/// pointer, and then `values`.
Value access(Context& context, const Object& pointer, uint32_t offset, ir::Instruction instruction,
             Scalars values = {});

}  // namespace genvk::spirv
