// Integer arithmetic that gives the nearest limit of its type where the result would overflow. The
// first operand's signedness decides.
#pragma once

#include "spirv_frontend/math/operators.h"

namespace genvk::spirv {

Integer add_saturated(Integer x, Integer y);
Integer subtract_saturated(Integer x, Integer y);
/// x * y + z, where only the whole result saturates.
Integer multiply_add_saturated(Integer x, Integer y, Integer z);
/// Converts to an integer of another width or signedness.
Integer resize_saturated(Integer x, ir::Type type, bool is_signed);

/// The upper half of the full product.
inline Integer multiply_high(Integer x, Integer y) {
  return x.apply(x.is_signed() ? ir::Op::SMulHigh : ir::Op::UMulHigh, y);
}

}  // namespace genvk::spirv
