// The building blocks of the precise functions: polynomials, exponent fields, quick quotients and
// double-word arithmetic.

#include "spirv_frontend/math/precise/toolkit.h"

namespace genvk::spirv::precise {

using ir::Op;

Real Constant::term(Real model, int index) const {
  if (is_double(model)) return model.like(index == 0 ? high : index == 1 ? middle : low);
  const double first = static_cast<float>(high);
  const double second = static_cast<float>(high - first);
  return model.like(index == 0 ? first : index == 1 ? second : high - first - second + middle);
}

Real evaluate(const Polynomial& p, Real x) {
  return polynomial(x, is_double(x) ? p.for_doubles : p.for_floats);
}

Real odd_series(const Polynomial& p, Real x) {
  const Real square = x * x;
  return fma(evaluate(p, square) * square, x, x);
}

Real unless_tiny(Real x, Real value) { return select(abs(x) >= 0x1p-60, value, x); }

Real negate_if(Condition condition, Real x) { return select(condition, -x, x); }

Real times_sign_of(Real x, Real other) { return x.apply(Op::Xor, sign_bit_of(other)); }

Integer high_word(Real x) {
  ir::Builder& b = x.builder();
  return is_double(x) ? Integer(b, b.unpack(ir::Type::B32, x, 1)) : x.bits();
}

Real add_to_exponent(Real x, Integer n) {
  ir::Builder& b = x.builder();
  const Integer step = n << exponent_shift(x);
  const Integer high = high_word(x) + step;
  if (!is_double(x)) return from_bits(high);
  return {b, b.emit(Op::Pack, x.type(), {b.unpack(ir::Type::B32, x, 0), high})};
}

Real to_real(Real model, Integer n) {
  ir::Builder& b = model.builder();
  return {b, b.emit(n.is_signed() ? Op::SToF : Op::UToF, model.type(), {n})};
}

Rounded nearest_integer(Real x) {
  ir::Builder& b = x.builder();
  if (!is_double(x)) {
    const Real whole = x.apply(Op::FRoundEven);
    return {whole, {b, b.emit(Op::FToS, ir::Type::B32, {whole})}};
  }
  // No instruction rounds a double. But a sum with this number has no bits left for a fraction, and
  // holds the integer in its low dword.
  constexpr double kShifter = 0x1.8p52;
  const Real sum = x + kShifter;
  return {sum - kShifter, {b, b.unpack(ir::Type::B32, sum, 0)}};
}

Real reciprocal(Real d) {
  Real inverse = d.resize(ir::Type::B32).apply(Op::FRcp).resize(d.type());
  // Each Newton-Raphson step doubles the 22 right bits.
  for (int step = 0; step < (is_double(d) ? 2 : 0); ++step) {
    inverse = fma(inverse, fma(-d, inverse, 1), inverse);
  }
  return inverse;
}

Real quotient(Real n, Real d) {
  const Real inverse = reciprocal(d);
  const Real estimate = n * inverse;
  return fma(fma(-d, estimate, n), inverse, estimate);
}

DoubleWord double_word(Real model, const Constant& constant) {
  return {constant.term(model, 0), constant.term(model, 1)};
}

/// The optimizer can drop an addition of -0, but not one of +0.
DoubleWord double_word(Real x) { return {x, x.like(-0.0)}; }

DoubleWord exact_product(Real x, Real y) {
  const Real product = x * y;
  return {product, fma(x, y, -product)};
}

DoubleWord ordered_sum(Real x, Real y) {
  const Real sum = x + y;
  return {sum, y - (sum - x)};
}

DoubleWord ordered_sum(DoubleWord x, Real y) {
  const DoubleWord sum = ordered_sum(x.high, y);
  return {sum.high, sum.low + x.low};
}

DoubleWord ordered_sum(DoubleWord x, DoubleWord y) {
  const DoubleWord sum = ordered_sum(x, y.high);
  return {sum.high, sum.low + y.low};
}

DoubleWord operator*(DoubleWord x, Real y) {
  const DoubleWord product = exact_product(x.high, y);
  return {product.high, fma(x.low, y, product.low)};
}

DoubleWord operator*(DoubleWord x, DoubleWord y) {
  const DoubleWord product = x * y.high;
  return {product.high, fma(x.high, y.low, product.low)};
}

DoubleWord divide(DoubleWord x, Real d, Real inverse) {
  const Real estimate = x.high * inverse;
  return {estimate, (fma(-estimate, d, x.high) + x.low) * inverse};
}

}  // namespace genvk::spirv::precise
