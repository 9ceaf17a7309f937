// A discard makes a whole variable undefined, which ends the live range of its contents. It is
// encoded as a StoreVariable of Undef at an Undef offset, so passes order it like any other store.
#pragma once

#include <cstdint>

#include "gen_ir/core/builder.h"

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
