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
  const Value low = b(Op::IMul, x, y);
  return join(b, low, b(Op::UMulHigh, x, y));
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

/// Binary long division, with one iteration for each bit that the quotient can have. The invariant
/// is `dividend = (quotient << (bit + 1)) * divisor + remainder` at the top of the loop.
Division divide(Builder& b, Value dividend, Value divisor) {
  Function& function = b.function();
  const Value top_bit = find_msb(b, dividend);
  const Value top = b(Op::SMax, b(Op::ISub, top_bit, find_msb(b, divisor)), b.u32(0));
  b.begin_loop();
  const Value bit = b.emit(Op::Phi, Type::B32, {top, {}});
  const Value quotient = b.emit(Op::Phi, Type::B64, {u64(b, 0), {}});
  const Value remainder = b.emit(Op::Phi, Type::B64, {dividend, {}});
  const Value multiple = b(Op::Shl, divisor, bit);
  const Value fits = b(Op::UGe, remainder, multiple);
  const Value digit = b.resize(Type::B64, bool_to_dword(b, fits));
  const Division next{b(Op::Or, b(Op::Shl, quotient, b.u32(1)), digit),
                      b(Op::Select, fits, b(Op::ISub, remainder, multiple), remainder)};
  const Value next_bit = b(Op::IAdd, bit, b.u32(~0U));
  function.set_operand(bit, 1, next_bit);
  function.set_operand(quotient, 1, next.quotient);
  function.set_operand(remainder, 1, next.remainder);
  b.end_loop_if(b(Op::SLt, next_bit, b.u32(0)));
  return next;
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
