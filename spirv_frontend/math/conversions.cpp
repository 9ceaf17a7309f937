// A thread rounds in one mode, so a conversion in another is corrected afterwards. Neighbouring
// floats of one sign have neighbouring bit patterns, from zero to infinity. So where a result lies
// on the wrong side of the exact value, adding 1 or -1 to its bits moves it to the right one.

#include "spirv_frontend/math/conversions.h"

#include <cmath>

#include "spirv_frontend/math/saturation.h"

namespace genvk::spirv {

using ir::Op;
using enum spv::FPRoundingMode;

/// Converts, converts back, and compares with the original.
Real round_to_float(Real x, ir::Type type, spv::FPRoundingMode rounding) {
  if (rounding == RTE || type >= x.type()) return x.resize(type);
  x.builder().set_flags(ir::kExact);
  const Real nearest = x.resize(type);
  const Real rounded = nearest.resize(x.type());
  const Condition is_too_large = abs(x) < abs(rounded);
  const Integer step = select(is_too_large, nearest.bits().like(-1), 1);
  const Condition is_wrong = rounding == RTZ   ? is_too_large
                             : rounding == RTP ? rounded < x
                                               : x < rounded;
  return select(is_wrong, from_bits(nearest.bits() + step), nearest);
}

/// Clears the bits of the magnitude that the float has no room for, and converts the rest exactly.
Real round_to_float(Integer x, ir::Type type, spv::FPRoundingMode rounding) {
  ir::Builder& b = x.builder();
  const uint32_t digits = format_of(type).fraction_bits + 1;
  if (rounding == RTE || x.width() <= digits) {
    return {b, b.emit(x.is_signed() ? Op::SToF : Op::UToF, type, {x})};
  }
  // Rounding twice in one direction is the same as rounding once, and a float cannot overflow.
  if (type == ir::Type::B16) {
    return round_to_float(round_to_float(x, ir::Type::B32, rounding), type, rounding);
  }
  const Integer magnitude = (x.is_signed() ? x.apply(Op::IAbs) : x).as_unsigned();
  const Integer top_bit(b, b.emit(Op::UFindMsb, ir::Type::B32, {magnitude}));
  const Integer kept = magnitude & (x.like(-1) << max(top_bit - (digits - 1), 0));
  const Real truncated(b, b.emit(Op::UToF, type, {kept}));
  const Condition is_negative = x.is_signed() ? x < 0 : Condition(b, b.boolean(false));
  Real rounded = truncated;
  if (rounding != RTZ) {
    const Condition is_inexact = kept != magnitude;
    const Condition grows = is_inexact & (rounding == RTN ? is_negative : !is_negative);
    rounded = select(grows, from_bits(truncated.bits() + 1), truncated);
  }
  return select(is_negative, -rounded, rounded);
}

Real round_to_whole(Real x, spv::FPRoundingMode rounding) {
  if (rounding == RTZ) return trunc(x);
  return x.apply(rounding == RTE ? Op::FRoundEven : rounding == RTP ? Op::FCeil : Op::FFloor);
}

Integer to_integer_saturated(Real x, ir::Type type, bool is_signed) {
  ir::Builder& b = x.builder();
  const Op convert = is_signed ? Op::FToS : Op::FToU;
  if (x.type() == ir::Type::B16) x = x.resize(ir::Type::B32);
  // The IR's conversion to 32 bits saturates, and takes a NaN to 0, as the hardware's does.
  if (type != ir::Type::B64) {
    return resize_saturated({b, b.emit(convert, ir::Type::B32, {x}), is_signed}, type, is_signed);
  }
  b.set_flags(ir::kExact);
  const double limit = std::ldexp(1.0, is_signed ? 63 : 64);
  const Integer converted(b, b.emit(convert, type, {x}), is_signed);
  const Integer too_low_or_nan = select(x < 0, converted.smallest(), 0);
  const Integer not_too_low = select(x > (is_signed ? -limit : 0), converted, too_low_or_nan);
  return select(x >= limit, converted.largest(), not_too_low);
}

}  // namespace genvk::spirv
