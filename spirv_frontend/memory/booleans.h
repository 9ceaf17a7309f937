// Booleans in memory.
#pragma once

#include "spirv_frontend/math/scalar_math.h"

namespace genvk::spirv {

/// Everywhere but in an IR variable, a Bool is stored as a dword.
inline ir::Type stored_type(ir::Type type) { return type == ir::Type::Bool ? ir::Type::B32 : type; }

inline ir::Value from_stored(ir::Builder& b, ir::Value value, ir::Type type) {
  return type == ir::Type::Bool ? b(ir::Op::INe, value, b.u32(0)) : value;
}

inline ir::Value to_stored(ir::Builder& b, ir::Value value) {
  return type_of(b, value) == ir::Type::Bool ? b(ir::Op::Select, value, b.u32(1), b.u32(0)) : value;
}

}  // namespace genvk::spirv
