#include "spirv_frontend/math/saturation.h"

namespace genvk::spirv {
namespace {

/// -1 for a negative number, and otherwise 0.
Integer sign_mask(Integer x) { return x >> (x.width() - 1); }

/// The smallest signed integer if x is negative, and otherwise the largest.
Integer limit_toward(Integer x) { return sign_mask(x) ^ x.largest(); }

}  // namespace

/// A signed sum has overflowed if its sign differs from those of both operands.
Integer add_saturated(Integer x, Integer y) {
  if (!x.is_signed()) return x + min(y.as_unsigned(), ~x);
  const Integer sum = x + y;
  const Integer changed = sum ^ x;
  const Condition overflows = (changed & (sum ^ y)) < 0;
  return select(overflows, limit_toward(x), sum);
}

/// A signed difference has overflowed if both it and y differ in sign from x.
Integer subtract_saturated(Integer x, Integer y) {
  if (!x.is_signed()) return x - min(x, y);
  const Integer difference = x - y;
  const Integer changed = difference ^ x;
  const Condition overflows = (changed & (x ^ y)) < 0;
  return select(overflows, limit_toward(x), difference);
}

/// Computes the result in twice the width. It fits if its upper half only extends the lower.
Integer multiply_add_saturated(Integer x, Integer y, Integer z) {
  const Integer low = x * y + z;
  const Integer carry = select(low.as_unsigned() < z, x.like(1), 0);
  const Integer high = multiply_high(x, y) + carry;
  if (!x.is_signed()) return select(high == 0, low, x.largest());
  const Integer signed_high = high + sign_mask(z.as_signed());
  const Condition fits = signed_high == sign_mask(low);
  return select(fits, low, limit_toward(signed_high));
}

Integer resize_saturated(Integer x, ir::Type type, bool is_signed) {
  const uint64_t largest = ir::all_ones(type) >> (is_signed ? 1 : 0);
  if (x.is_signed() && !is_signed) x = max(x, 0);
  if (x.is_signed() && is_signed && type < x.type()) x = max(x, ~largest);
  if (largest < ir::all_ones(x.type()) >> (x.is_signed() ? 1 : 0)) x = min(x, largest);
  return {x.builder(), x.resize(type), is_signed};
}

}  // namespace genvk::spirv
