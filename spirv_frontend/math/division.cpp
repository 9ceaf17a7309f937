#include "spirv_frontend/math/division.h"

#include <cmath>

#include "gen_ir/core/evaluate.h"

namespace genvk::spirv {
namespace {

/// The IR's quotient may be a neighbour of the correctly rounded one: close to a tie, and among the
/// denormals, which it rounds twice. Of the two, the right one leaves the smaller remainder.
Real divide_doubles(Real x, Real y) {
  ir::Builder& b = x.builder();
  if (const auto bits = b.function().as_constant(y)) {
    const double divisor = ir::float_value(y.type(), *bits);
    int exponent = 0;
    const bool is_power_of_two = std::abs(std::frexp(divisor, &exponent)) == 0.5;
    if (is_power_of_two && std::isnormal(1 / divisor)) return x * (1 / divisor);
  }
  b.set_flags(ir::kExact);
  const Real quotient = x / y;
  // The scale keeps the remainder of a tiny dividend from underflowing.
  const Real scale = select(abs(x) < 0x1p-800, 0x1p200, x.like(1));
  const Real dividend = abs(x) * scale;
  const auto remainder_of = [&](Real q) { return fma(-(abs(q) * scale), abs(y), dividend); };
  const Real remainder = remainder_of(quotient);
  const Integer bits = quotient.bits();
  const Real neighbour = from_bits(bits + select(remainder < 0, bits.like(-1), 1));
  const Condition is_nearer = abs(remainder_of(neighbour)) < abs(remainder);
  return select(is_nearer & is_finite(quotient), neighbour, quotient);
}

}  // namespace

Real divide_in_full_range(Real x, Real y) {
  if (x.type() == ir::Type::B64) return divide_doubles(x, y);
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
