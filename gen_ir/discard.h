#pragma once

#include <cstdint>

#include "gen_ir/builder.h"

// A discard says that a whole variable becomes undefined, which ends the live range of whatever it
// held. It is a StoreVariable of an Undef at an Undef offset, so passes keep it in order as a
// store.

namespace genvk::ir {

inline void discard_variable(Builder& builder, uint32_t variable) {
  const Value undefined = builder.function().undef(Type::B32);
  builder.emit(Op::StoreVariable, Type::Void, {undefined, undefined}, variable);
}

inline bool is_discard(const Function& function, Value value) {
  return function.op(value) == Op::StoreVariable &&
         function.op(function.operand(value, 0)) == Op::Undef &&
         function.op(function.operand(value, 1)) == Op::Undef;
}

}  // namespace genvk::ir
