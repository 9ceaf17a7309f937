// The instructions of OpenCL.std that take a float apart or put one together. All are exact.

#include <cmath>

#include "spirv_frontend/opencl_std/groups.h"

namespace genvk::spirv {
namespace {

using namespace OpenCLLIB;

/// x - floor(x), which stays below 1 even where that difference rounds up.
TwoResults fraction_and_floor(Real x) {
  const Real floor = x.apply(Op::FFloor);
  const double below_one = 1 - std::ldexp(1.0, -1 - format_of(x.type()).fraction_bits);
  const Real fraction = min(x - floor, below_one);
  const Real zero_or_nan = select(is_nan(x), x, Real(x.builder(), sign_bit_of(x)));
  const Condition is_nonzero = x != 0;
  return {select(is_nonzero & is_finite(x), fraction, zero_or_nan), floor};
}

TwoResults fraction_and_whole(Real x) {
  const Real whole = trunc(x);
  const Real fraction = abs(x - whole);
  return {with_sign_of(select(abs(x) == kInfinity, 0, fraction), x), whole};
}

TwoResults significand_and_exponent(Real x) {
  const SplitFloat parts = split_float(x);
  const Condition is_split = is_finite(widen(x));
  return {select(is_split, parts.significand, x),
          select(is_split, Integer(x.builder(), parts.exponent), 0)};
}

/// OpenCL C leaves the results for 0 and a NaN to two macros. These are their values in clang.
Integer integer_exponent(Real x) {
  const Integer exponent = Integer(x.builder(), split_float(x).exponent) - 1;
  const Integer if_finite = select(x == 0, exponent.smallest(), exponent);
  return select(is_finite(x), if_finite, exponent.largest());
}

Real real_exponent(Real x) {
  ir::Builder& b = x.builder();
  const Real exponent(b, b.emit(Op::SToF, x.type(), {Integer(b, split_float(x).exponent) - 1}));
  const Real if_finite = select(x == 0, -kInfinity, exponent);
  const Real magnitude = abs(x);
  return select(is_finite(x), if_finite, magnitude);
}

/// Works on the bits alone, since a comparison of floats may take a denormal for a zero.
Integer next_after(Real from, Real to) {
  const Integer x = from.bits();
  const Integer y = to.bits();
  const Integer x_magnitude = x & x.largest();
  const Integer y_magnitude = y & y.largest();
  const Condition signs_agree = !((x ^ y) < 0);
  const Condition grows = signs_agree & (x_magnitude < y_magnitude);
  const Integer neighbour = x + select(grows, x.like(1), -1);
  const Integer smallest = (y & y.smallest()) | select(y_magnitude == 0, x.like(0), 1);
  const Integer moved = select(x_magnitude == 0, smallest, neighbour);
  const Integer number = select(x == y, y, moved);
  const Condition has_nan = from.like(kInfinity).bits() < max(x_magnitude, y_magnitude);
  return select(has_nan, from.like(kNan).bits(), number);
}

Scalars map_to_pairs(const ExtendedCall& call, Kind stored, TwoResults (*formula)(Real)) {
  const Scalars x = call.like_result(0);
  call.b.set_flags(ir::kExact);
  return map_with_second_result(call, stored, [&](uint32_t i) { return formula(call.real(x[i])); });
}

template <typename Formula>
Scalars map_exactly(const ExtendedCall& call, Scalars x, const Formula& formula) {
  call.b.set_flags(ir::kExact);
  return call.map(x, formula);
}

}  // namespace

std::optional<Scalars> opencl_representation(const ExtendedCall& call) {
  const auto numbers = [&](Kind kind) {
    return call.context.numbers(call.argument(0), kind, call.type.scalars).scalars;
  };
  switch (call.function) {
    case Fract: return map_to_pairs(call, Kind::Float, fraction_and_floor);
    case Modf: return map_to_pairs(call, Kind::Float, fraction_and_whole);
    case Frexp: return map_to_pairs(call, Kind::Int, significand_and_exponent);
    case Ilogb:
      return map_exactly(call, numbers(Kind::Float),
                         [](Real x, uint32_t) { return integer_exponent(widen(x)); });
    case Logb:
      return map_exactly(call, call.like_result(0),
                         [](Real x, uint32_t) { return real_exponent(widen(x)).resize(x.type()); });
    case Ldexp:
      return call.map(call.like_result(0), [n = dwords_argument(call, 1)](Real x, uint32_t i) {
        return scale_by_power_of_two(x, n[i]);
      });
    case Nextafter:
      return call.map(call.like_result(0), [&, to = call.like_result(1)](Real x, uint32_t i) {
        return next_after(x, call.real(to[i]));
      });
    case Nan: {
      const ir::Type type = call.context.type(call.instruction.type, Kind::Float).scalar;
      return call.map(numbers(Kind::Int), [&](Real code, uint32_t) {
        return call.b(Op::Or, call.b.resize(type, code), call.b.real(type, kNan));
      });
    }
    default: return std::nullopt;
  }
}

}  // namespace genvk::spirv
