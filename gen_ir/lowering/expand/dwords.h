// Helpers that express values of every size in dwords, for storage and operations that have no
// other size.
#pragma once

#include <array>

#include "gen_ir/core/builder.h"

namespace genvk::ir {

/// In memory, a Bool is a dword that is 1 or 0.
inline Value bool_to_dword(Builder& b, Value value) {
  return b(Op::Select, value, b.u32(1), b.u32(0));
}
inline Value dword_to_bool(Builder& b, Value dword) { return b(Op::INe, dword, b.u32(0)); }

/// The low and the high dword of a B64.
inline std::array<Value, 2> halves(Builder& b, Value value) {
  return {b.unpack(Type::B32, value, 0), b.unpack(Type::B32, value, 1)};
}
inline Value join(Builder& b, Value low, Value high) {
  return b.emit(Op::Pack, Type::B64, {low, high});
}

/// Makes the builder insert right after the definition of `value`. That dominates every edge on
/// which the value enters a phi.
inline void build_after(Builder& b, Value value) {
  const Function& function = b.function();
  b.set_position(function.is_literal(value) ? function.first() : function.after_phis(value));
}

/// The position of the byte at `offset` in its dword, in bits.
inline Value bit_in_dword(Builder& b, Value offset) {
  return b(Op::Shl, b(Op::And, offset, b.u32(3)), b.u32(3));
}

/// Reads a scalar at a byte offset, where `load(offset)` reads an aligned dword.
template <typename Load>
Value load_through_dwords(Builder& b, Type type, Value offset, const Load& load) {
  if (type == Type::B32) return load(offset);
  if (type == Type::Bool) return dword_to_bool(b, load(offset));
  if (type == Type::B64) {
    const Value low = load(offset);
    return join(b, low, load(b(Op::IAdd, offset, b.u32(4))));
  }
  const Value dword = load(b(Op::And, offset, b.u32(~3U)));
  if (const auto fixed = b.function().as_constant(offset)) {
    return b.unpack(type, dword, *fixed % 4 / (type == Type::B16 ? 2 : 1));
  }
  return b.resize(type, b(Op::UShr, dword, bit_in_dword(b, offset)));
}

/// Writes a scalar at a byte offset, where `store(offset, dword)` writes an aligned dword. A byte
/// or a word takes a read-modify-write, so no other invocation may share the memory.
template <typename Load, typename Store>
void store_through_dwords(Builder& b, Value offset, Value value, const Load& load,
                          const Store& store) {
  const Type type = b.function().type(value);
  if (type == Type::B32 || type == Type::Bool) {
    store(offset, type == Type::Bool ? bool_to_dword(b, value) : value);
  } else if (type == Type::B64) {
    const auto [low, high] = halves(b, value);
    store(offset, low);
    store(b(Op::IAdd, offset, b.u32(4)), high);
  } else {
    const Value aligned = b(Op::And, offset, b.u32(~3U));
    const Value shift = bit_in_dword(b, offset);
    const Value mask = b(Op::Not, b(Op::Shl, b.constant(Type::B32, all_ones(type)), shift));
    const Value kept = b(Op::And, load(aligned), mask);
    store(aligned, b(Op::Or, kept, b(Op::Shl, b.resize(Type::B32, value), shift)));
  }
}

}  // namespace genvk::ir
