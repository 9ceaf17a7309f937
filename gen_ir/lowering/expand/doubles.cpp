// Division, square roots and rounding of doubles. The math unit takes only floats.
//
// The math unit gives a reciprocal or an inverse root to 22 bits, and two Newton-Raphson steps each
// double that precision. That is all for operands well inside the range of a float.
//
// A branch takes the others. It splits each into a significand in [1, 2) and a power of two, so
// that the significand cannot overflow or underflow as a float, and applies the exponent last. For
// example, 48 / 5 would be (1.5 * 2^5) / (1.25 * 2^2) = (1.5 * (1 / 1.25)) * 2^3.
//
// The refinement is valid only for finite, nonzero operands. For the others, a final select takes
// the result that the float operation gives. Everything is built with kExact, because the error
// terms rely on each rounding being as written.

#include "gen_ir/lowering/expand/dwords.h"
#include "gen_ir/lowering/expand/wide.h"

namespace genvk::ir {

namespace {

// The fields of a double's high dword.
constexpr uint32_t kSignBit = 0x80000000;
constexpr uint32_t kExponentShift = 20;
constexpr uint32_t kExponentMask = 0x7ff00000;
constexpr uint32_t kExponentBias = 1023;
/// Up to this exponent of either sign, a number and its reciprocal are normal floats.
constexpr uint32_t kMaxOrdinaryExponent = 120;

class DoubleMath {
 public:
  explicit DoubleMath(Builder& builder) : b_(builder) {}

  Value divide(Value x, Value y) {
    const Value quotient = refine_quotient(x, y);
    const Value of_x = exponent_above_least(x);
    begin_if_extreme(b_(Op::UMax, of_x, exponent_above_least(y)));
    return join_extreme(divide_any(x, y), quotient);
  }

  /// `op` is FSqrt or FRsqrt.
  Value root(Op op, Value x) {
    const Value result = refine_root(op, x);
    begin_if_extreme(exponent_above_least(x));
    return join_extreme(root_of_any(op, x), result);
  }

  /// Clears the bits below the binary point, so the result does not depend on the rounding mode.
  Value truncate(Value x) {
    const auto [low, high] = halves(b_, x);
    const Value exponent = exponent_of(high);
    const Value fraction_bits = b_(Op::SMax, b_(Op::ISub, b_.u32(52), exponent), b_.u32(0));
    const Value ones = b_.u32(~0U);
    const Value low_mask = b_(Op::Shl, ones, fraction_bits);
    const Value spans_low = b_(Op::SGe, fraction_bits, b_.u32(32));
    const Value new_low = b_(Op::Select, spans_low, b_.u32(0), b_(Op::And, low, low_mask));
    // Shifts are taken modulo 32, so the same mask serves the high dword.
    const Value high_mask = b_(Op::Select, spans_low, low_mask, ones);
    const Value is_fraction = b_(Op::SLt, exponent, b_.u32(0));
    const Value kept = b_(Op::Select, is_fraction, b_.u32(kSignBit), high_mask);
    return join(b_, new_low, b_(Op::And, high, kept));
  }

  Value floor(Value x) {
    const Value whole = truncate(x);
    const Value is_above = b_(Op::FLt, x, whole);
    return b_(Op::Select, is_above, b_(Op::FAdd, whole, real(-1)), whole);
  }

  Value round_even(Value x) {
    const Value magnitude = b_(Op::FAbs, x);
    const Value whole = truncate(magnitude);
    const Value fraction = b_(Op::FAdd, magnitude, b_(Op::FNeg, whole));
    const Value half = b_(Op::FMul, whole, real(0.5));
    const Value is_odd = b_(Op::FNe, half, truncate(half));
    const Value odd_tie = b_(Op::And, is_odd, b_(Op::FEq, fraction, real(0.5)));
    const Value goes_up = b_(Op::Or, odd_tie, b_(Op::FLt, real(0.5), fraction));
    const auto [low, high] =
        halves(b_, b_(Op::Select, goes_up, b_(Op::FAdd, whole, real(1)), whole));
    const Value sign = b_(Op::And, b_.unpack(Type::B32, x, 1), b_.u32(kSignBit));
    return join(b_, low, b_(Op::Or, high, sign));
  }

  /// Computes a unary operation in single precision.
  Value through_float(Op op, Value x) {
    return b_.emit(Op::FToF, Type::B64, {b_(op, b_.emit(Op::FToF, Type::B32, {x}))});
  }

 private:
  /// A finite, nonzero number is `significand * 2^exponent`, with the significand's magnitude in
  /// [1, 2).
  struct Split {
    Value significand;
    Value exponent;
    Value is_finite_nonzero;
  };

  Value real(double value) { return b_.real(Type::B64, value); }

  /// A dword whose top 11 bits say how far the exponent lies above -kMaxOrdinaryExponent. For a
  /// lower one it wraps around.
  Value exponent_above_least(Value x) {
    const Value without_sign = b_(Op::Shl, b_.unpack(Type::B32, x, 1), b_.u32(1));
    return b_(Op::ISub, without_sign,
              b_.u32((kExponentBias - kMaxOrdinaryExponent) << (kExponentShift + 1)));
  }

  void begin_if_extreme(Value above_least) {
    b_.begin_if(b_(Op::UGe, above_least, b_.u32(2 * kMaxOrdinaryExponent << (kExponentShift + 1))));
  }

  Value join_extreme(Value extreme, Value ordinary) {
    b_.end_if_without_else();
    return b_.emit(Op::Phi, Type::B64, {extreme, ordinary});
  }

  /// Divides numbers whose exponents are ordinary.
  Value refine_quotient(Value x, Value y) {
    const Value negated = b_(Op::FNeg, y);
    // A Newton-Raphson step for 1 / d is r' = r + r * (1 - d * r).
    Value inverse = through_float(Op::FRcp, y);
    for (int step = 0; step < 2; ++step) {
      inverse = b_(Op::FFma, inverse, b_(Op::FFma, negated, inverse, real(1)), inverse);
    }
    // The quotient q = n * r is corrected once more, by r * (n - d * q).
    const Value estimate = b_(Op::FMul, x, inverse);
    return b_(Op::FFma, b_(Op::FFma, negated, estimate, x), inverse, estimate);
  }

  Value divide_any(Value x, Value y) {
    const Split dividend = split(x);
    const Split divisor = split(y);
    const Value unscaled = refine_quotient(dividend.significand, divisor.significand);
    const Value quotient = scale(unscaled, b_(Op::ISub, dividend.exponent, divisor.exponent));

    // If an operand is zero, infinite or NaN, only the sign and the class of the other one matter.
    const Value x_class = b_(Op::Select, dividend.is_finite_nonzero, dividend.significand, x);
    const Value y_class = b_(Op::Select, divisor.is_finite_nonzero, divisor.significand, y);
    const Value special = b_(Op::FMul, x_class, through_float(Op::FRcp, y_class));
    return b_(Op::Select, b_(Op::And, dividend.is_finite_nonzero, divisor.is_finite_nonzero),
              quotient, special);
  }

  /// The root of a number whose exponent is ordinary. A negative one gives a NaN.
  Value refine_root(Op op, Value x) {
    const Value negated = b_(Op::FNeg, x);
    // A Newton-Raphson step for 1 / sqrt(s) is r' = r + r / 2 * (1 - s * r * r).
    Value inverse = through_float(Op::FRsqrt, x);
    for (int step = 0; step < 2; ++step) {
      const Value error = b_(Op::FFma, b_(Op::FMul, negated, inverse), inverse, real(1));
      inverse = b_(Op::FFma, b_(Op::FMul, inverse, real(0.5)), error, inverse);
    }
    if (op == Op::FRsqrt) return inverse;
    const Value estimate = b_(Op::FMul, x, inverse);
    const Value residual = b_(Op::FFma, b_(Op::FNeg, estimate), estimate, x);
    return b_(Op::FFma, b_(Op::FMul, inverse, real(0.5)), residual, estimate);
  }

  Value root_of_any(Op op, Value x) {
    const Split parts = split(x);
    // The exponent will be halved, so an odd one moves a factor of two into the significand.
    const Value odd = power_of_two(b_(Op::And, parts.exponent, b_.u32(1)));
    const Value result = refine_root(op, b_(Op::FMul, parts.significand, odd));
    const Value exponent = b_(Op::SShr, parts.exponent, b_.u32(1));
    const Value scaled =
        b_(Op::FMul, result, power_of_two(op == Op::FSqrt ? exponent : b_(Op::INeg, exponent)));
    return b_(Op::Select, parts.is_finite_nonzero, scaled, through_float(op, x));
  }

  Value exponent_of(Value high) {
    const Value biased =
        b_(Op::UShr, b_(Op::And, high, b_.u32(kExponentMask)), b_.u32(kExponentShift));
    return b_(Op::ISub, biased, b_.u32(kExponentBias));
  }

  Value power_of_two(Value exponent) {
    const Value biased = b_(Op::IAdd, exponent, b_.u32(kExponentBias));
    return join(b_, b_.u32(0), b_(Op::Shl, biased, b_.u32(kExponentShift)));
  }

  /// A denormal is first scaled up into the normal range, and its exponent corrected afterwards.
  Split split(Value x) {
    constexpr int kDenormalShift = 64;
    const Value field = b_(Op::And, b_.unpack(Type::B32, x, 1), b_.u32(kExponentMask));
    const Value denormal_shift =
        b_(Op::Select, b_(Op::IEq, field, b_.u32(0)), b_.u32(kDenormalShift), b_.u32(0));
    const Value normal = b_(Op::FMul, x, power_of_two(denormal_shift));
    const auto [low, high] = halves(b_, normal);
    const Value new_high = b_(Op::Or, b_(Op::And, high, b_.u32(~kExponentMask)),
                              b_.u32(kExponentBias << kExponentShift));
    const Value is_finite = b_(Op::INe, field, b_.u32(kExponentMask));
    return {join(b_, low, new_high), b_(Op::ISub, exponent_of(high), denormal_shift),
            b_(Op::And, is_finite, b_(Op::FNe, normal, real(0)))};
  }

  /// Builds `x * 2^exponent` as two multiplications, because the power alone may be out of range.
  Value scale(Value x, Value exponent) {
    constexpr uint32_t kMaxExponent = 2000;
    const Value bounded =
        b_(Op::SMin, b_(Op::SMax, exponent, b_.u32(-kMaxExponent)), b_.u32(kMaxExponent));
    const Value first = b_(Op::SShr, bounded, b_.u32(1));
    const Value partly = b_(Op::FMul, x, power_of_two(first));
    return b_(Op::FMul, partly, power_of_two(b_(Op::ISub, bounded, first)));
  }

  Builder& b_;
};

}  // namespace

Value expand_double(Builder& builder, Op op, Value a, Value b) {
  builder.set_flags(kExact);
  DoubleMath math(builder);
  switch (op) {
    case Op::FDiv: return math.divide(a, b);
    case Op::FRcp: return math.divide(builder.real(Type::B64, 1), a);
    case Op::FSqrt:
    case Op::FRsqrt: return math.root(op, a);
    case Op::FTrunc: return math.truncate(a);
    case Op::FFloor: return math.floor(a);
    case Op::FRoundEven: return math.round_even(a);
    case Op::FFract: return builder(Op::FAdd, a, builder(Op::FNeg, math.floor(a)));
    default: return math.through_float(op, a);
  }
}

Value round_to_odd_float(Builder& builder, Value value) {
  // The high dword holds 20 bits of the fraction, which fit a float exactly. A half needs 10 of
  // them, one to round by, and a sticky bit that says whether any lower bit is set.
  const auto [low, high] = halves(builder, value);
  const Value sticky = builder(Op::Or, high, builder(Op::UMin, low, builder.u32(1)));
  return builder.emit(Op::FToF, Type::B32, {join(builder, builder.u32(0), sticky)});
}

}  // namespace genvk::ir
