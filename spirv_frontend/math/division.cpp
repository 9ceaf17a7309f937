#include "spirv_frontend/math/division.h"

#include <cmath>

#include "gen_ir/core/evaluate.h"

namespace genvk::spirv {

Real divide_in_full_range(Real x, Real y) {
  // The reciprocal of a divisor up to this is a normal number. A larger divisor is scaled down by a
  // power of two, and then the quotient is too.
  constexpr double kLargestDivisor = 0x1p126;
  const ir::Function& function = x.builder().function();
  const auto is_moderate = [&](ir::Value value) {
    if (function.op(value) == ir::Op::SToF || function.op(value) == ir::Op::UToF) return true;
    const auto bits = function.as_constant(value);
    return bits && std::abs(ir::float_value(ir::Type::B32, *bits)) <= kLargestDivisor;
  };
  // A number under 1, or 1 itself, divided by a larger divisor is a denormal, and may be flushed.
  const auto dividend = function.as_constant(x);
  if (x.type() != ir::Type::B32 || is_moderate(y) ||
      (dividend && std::abs(ir::float_value(ir::Type::B32, *dividend)) <= 1)) {
    return x / y;
  }
  const Real scale = select(abs(y) > kLargestDivisor, x.like(0.25), x.like(1));
  const Real quotient = x / (y * scale);
  return quotient * scale;
}

}  // namespace genvk::spirv
