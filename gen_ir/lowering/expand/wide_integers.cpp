// The 64-bit integer operations that no GPU has: multiply-high, division, remainder, and the bit
// counts and searches. They are built from dword operations and simple 64-bit ones.

#include "gen_ir/lowering/expand/dwords.h"
#include "gen_ir/lowering/expand/wide.h"

namespace genvk::ir {

namespace {

Value u64(Builder& b, uint64_t bits) { return b.constant(Type::B64, bits); }

/// All ones for a negative number, and otherwise zero.
Value sign_mask(Builder& b, Value value) { return b(Op::SShr, value, b.u32(63)); }

/// Negates `value` if `mask` is all ones, and leaves it unchanged if `mask` is zero.
Value negate_where(Builder& b, Value mask, Value value) {
  return b(Op::ISub, b(Op::Xor, value, mask), mask);
}

/// The 64-bit product of two dwords.
Value full_product(Builder& b, Value x, Value y) {
  const Value wide = b.resize(Type::B64, x);
  return b(Op::IMul, wide, b.resize(Type::B64, y));
}

/// Long multiplication with digits of 32 bits. A product of digits plus two digits cannot overflow.
Value multiply_high(Builder& b, Value x, Value y) {
  const auto [x0, x1] = halves(b, x);
  const auto [y0, y1] = halves(b, y);
  const auto plus_digit = [&](Value sum, Value digit) {
    return b(Op::IAdd, sum, b.resize(Type::B64, digit));
  };
  const Value carry = b(Op::UMulHigh, x0, y0);
  const auto first = halves(b, plus_digit(full_product(b, x1, y0), carry));
  const auto second = halves(b, plus_digit(full_product(b, x0, y1), first[0]));
  return plus_digit(plus_digit(full_product(b, x1, y1), first[1]), second[1]);
}

/// Read as unsigned, a negative factor is 2^64 too large, which adds the other factor to the high
/// half.
Value signed_multiply_high(Builder& b, Value x, Value y) {
  const Value product = multiply_high(b, x, y);
  const Value without_y = b(Op::ISub, product, b(Op::And, sign_mask(b, x), y));
  return b(Op::ISub, without_y, b(Op::And, sign_mask(b, y), x));
}

// In the two searches, `| 32` adds 32 to a bit's number and leaves -1 as it is.
Value find_msb(Builder& b, Value value) {
  const auto [low, high] = halves(b, value);
  const Value in_high = b(Op::Or, b(Op::UFindMsb, high), b.u32(32));
  return b(Op::SMax, in_high, b(Op::UFindMsb, low));
}

Value find_lsb(Builder& b, Value value) {
  const auto [low, high] = halves(b, value);
  const Value in_high = b(Op::Or, b(Op::FindLsb, high), b.u32(32));
  return b(Op::UMin, in_high, b(Op::FindLsb, low));
}

struct Division {
  Value quotient;
  Value remainder;
};

/// An unsigned 64-bit integer as a float, with a relative error under 2^-22 in any rounding mode.
Value approximate(Builder& b, Value value) {
  const auto [low, high] = halves(b, value);
  const Value upper = b.emit(Op::UToF, Type::B32, {high});
  return b(Op::FFma, upper, b.real(Type::B32, 0x1p32), b.emit(Op::UToF, Type::B32, {low}));
}

/// Long division whose digits are estimated in floats. The invariant is `dividend = quotient *
/// divisor + remainder`, and each iteration moves an estimate of `remainder / divisor` into the
/// quotient.
///
/// All the roundings together err by under 2^-20, so a reciprocal that is 2^-19 too small makes no
/// estimate too large. Each leaves at most 1 + 2^-18 of the ratio, and is raised to 1 if it is
/// less. So five iterations finish any division. The count ends only a division by zero.
Division divide(Builder& b, Value dividend, Value divisor) {
  constexpr uint32_t kMaxIterations = 6;
  Function& function = b.function();
  b.set_flags(kExact);
  const Value inverse =
      b(Op::FMul, b(Op::FRcp, approximate(b, divisor)), b.real(Type::B32, 1 - 0x1p-19));
  b.begin_loop();
  const Value count = b.emit(Op::Phi, Type::B32, {b.u32(0), {}});
  const Value quotient = b.emit(Op::Phi, Type::B64, {u64(b, 0), {}});
  const Value remainder = b.emit(Op::Phi, Type::B64, {dividend, {}});
  const Value is_done = b(Op::ULt, remainder, divisor);
  b.emit(Op::BreakIf, Type::Void, {b(Op::Or, is_done, b(Op::UGe, count, b.u32(kMaxIterations)))});
  const Value ratio = b(Op::FMul, approximate(b, remainder), inverse);
  const Value estimate = expand_to_dword_pairs(b, Op::FToU, Type::B64,
                                               b(Op::FMax, ratio, b.real(Type::B32, 1)), {}, {});
  function.set_operand(count, 1, b(Op::IAdd, count, b.u32(1)));
  function.set_operand(quotient, 1, b(Op::IAdd, quotient, estimate));
  function.set_operand(remainder, 1, b(Op::ISub, remainder, b(Op::IMul, estimate, divisor)));
  b.emit(Op::EndLoop, Type::Void);
  return {quotient, remainder};
}

Value signed_divide(Builder& b, Op op, Value x, Value y) {
  const Value x_sign = sign_mask(b, x);
  const Value y_sign = sign_mask(b, y);
  const Value dividend = negate_where(b, x_sign, x);
  const Division division = divide(b, dividend, negate_where(b, y_sign, y));
  if (op == Op::SRem) return negate_where(b, x_sign, division.remainder);
  return negate_where(b, b(Op::Xor, x_sign, y_sign), division.quotient);
}

Value extract_bits(Builder& b, bool is_signed, Value value, Value offset, Value count) {
  const Op shift_right = is_signed ? Op::SShr : Op::UShr;
  const Value unused = b(Op::INeg, count);
  const Value field = b(shift_right, b(Op::Shl, b(shift_right, value, offset), unused), unused);
  const Value is_empty = b(Op::IEq, b(Op::And, count, b.u32(63)), b.u32(0));
  return b(Op::Select, is_empty, u64(b, 0), field);
}

}  // namespace

Value expand_wide_integer(Builder& builder, Op op, Value a, Value b, Value c) {
  switch (op) {
    case Op::UMulHigh: return multiply_high(builder, a, b);
    case Op::SMulHigh: return signed_multiply_high(builder, a, b);
    case Op::UDiv: return divide(builder, a, b).quotient;
    case Op::URem: return divide(builder, a, b).remainder;
    case Op::SDiv:
    case Op::SRem: return signed_divide(builder, op, a, b);
    case Op::FindLsb: return find_lsb(builder, a);
    case Op::UFindMsb: return find_msb(builder, a);
    case Op::SFindMsb: return find_msb(builder, builder(Op::Xor, a, sign_mask(builder, a)));
    case Op::UBitExtract:
    case Op::SBitExtract: return extract_bits(builder, op == Op::SBitExtract, a, b, c);
    default: break;
  }
  // What is left is BitCount, which adds the halves' results, and BitReverse, which swaps them.
  const auto [low, high] = halves(builder, a);
  const Value of_low = builder(op, low);
  const Value of_high = builder(op, high);
  return op == Op::BitCount ? builder(Op::IAdd, of_low, of_high) : join(builder, of_high, of_low);
}

}  // namespace genvk::ir
