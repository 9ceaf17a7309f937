// Rewrite rules for integer arithmetic, bitwise operations and shifts. Each gets the instruction
// `op(x, y, z)` as a Site (algebra.h), and returns an equal value or null. In the comments, c, e,
// k, m and n are constants. The canonical form has one constant, at the outside of a sum, subtracts
// no constant, and shifts where it could multiply by a power of two.

#include <bit>
#include <utility>

#include "gen_ir/optimize/values/algebra.h"

namespace genvk::ir {

namespace {

/// Matches `x * constant`, written as a multiplication or as a left shift.
WithConstant match_scaled(const Site& s, Value value) {
  const WithConstant shift = s.with_constant(value, Op::Shl);
  if (shift && shift.constant < size_in_bits(s.type))
    return {shift.x, uint64_t{1} << shift.constant};
  return s.with_constant(value, Op::IMul);
}

/// (a op c) op k = a op (c op k)
Value merge_constants(const Site& s) {
  if (!s.y_bits || !s.with_constant(s.x, s.op)) return {};
  return s.b(s.op, s.first(s.x), s.b(s.op, s.second(s.x), s.y));
}

/// Combines the constants of a sum, where that saves an instruction.
Value rewrite_add_constant(const Site& s) {
  Builder& b = s.b;
  if (*s.y_bits == 1 && s.is(s.x, Op::Not)) return b(Op::INeg, s.first(s.x));
  if (!s.is_only_user_of(s.x)) return {};
  // (a + c) * m + k = a * m + (c * m + k)
  if (const WithConstant scaled = match_scaled(s, s.x); scaled && s.is_only_user_of(scaled.x)) {
    if (const WithConstant sum = s.with_constant(scaled.x, Op::IAdd)) {
      const Value product = b(Op::IMul, sum.x, s.constant(scaled.constant));
      return b(Op::IAdd, product, s.constant(sum.constant * scaled.constant + *s.y_bits));
    }
  }
  // (c - a) + k = (c + k) - a
  if (s.is(s.x, Op::ISub) && s.function.is_constant(s.first(s.x))) {
    return b(Op::ISub, b(Op::IAdd, s.first(s.x), s.y), s.second(s.x));
  }
  // ((a + c) + d) + k = (a + d) + (c + k)
  if (!s.is(s.x, Op::IAdd)) return {};
  for (uint32_t side = 0; side < 2; ++side) {
    const Value inner = s.function.operand(s.x, side);
    const WithConstant sum = s.with_constant(inner, Op::IAdd);
    if (!sum || !s.is_only_user_of(inner)) continue;
    const Value rest = b(Op::IAdd, sum.x, s.function.operand(s.x, 1 - side));
    return b(Op::IAdd, rest, s.constant(sum.constant + *s.y_bits));
  }
  return {};
}

Value rewrite_add(const Site& s) {
  Builder& b = s.b;
  if (s.y_bits) return rewrite_add_constant(s);
  for (const auto& [p, q] : {std::pair(s.x, s.y), std::pair(s.y, s.x)}) {
    if (s.is(q, Op::INeg)) return b(Op::ISub, p, s.first(q));      // p + -a = p - a
    if (s.is(q, Op::ISub) && s.second(q) == p) return s.first(q);  // p + (a - p) = a
  }
  if (!s.is_only_user_of(s.x) || !s.is_only_user_of(s.y)) return {};
  // (a + c) + (d + e) = (a + d) + (c + e)
  const WithConstant left = s.with_constant(s.x, Op::IAdd);
  const WithConstant right = s.with_constant(s.y, Op::IAdd);
  if (left && right) {
    return b(Op::IAdd, b(Op::IAdd, left.x, right.x), s.constant(left.constant + right.constant));
  }
  // a * m + d * m = (a + d) * m
  const WithConstant left_scaled = match_scaled(s, s.x);
  const WithConstant right_scaled = match_scaled(s, s.y);
  if (left_scaled && right_scaled && left_scaled.constant == right_scaled.constant) {
    return b(Op::IMul, b(Op::IAdd, left_scaled.x, right_scaled.x),
             s.constant(left_scaled.constant));
  }
  return {};
}

Value rewrite_subtract(const Site& s) {
  Builder& b = s.b;
  if (s.y_bits) return b(Op::IAdd, s.x, s.constant(-*s.y_bits));
  if (s.x == s.y) return s.constant(0);
  if (s.function.is_constant(s.x, 0)) return b(Op::INeg, s.y);
  if (s.is(s.y, Op::INeg)) return b(Op::IAdd, s.x, s.first(s.y));
  if (s.is(s.x, Op::IAdd) && s.first(s.x) == s.y) return s.second(s.x);
  if (s.is(s.x, Op::IAdd) && s.second(s.x) == s.y) return s.first(s.x);
  if (s.is(s.y, Op::ISub) && s.first(s.y) == s.x) return s.second(s.y);
  // x - (x & m) = x & ~m
  const WithConstant masked = s.with_constant(s.y, Op::And);
  return masked.x == s.x ? b(Op::And, s.x, s.constant(~masked.constant)) : Value{};
}

Value rewrite_multiply(const Site& s) {
  Builder& b = s.b;
  if (!s.y_bits) {
    // p * (1 << a) = p << a
    for (const auto& [p, q] : {std::pair(s.x, s.y), std::pair(s.y, s.x)}) {
      if (s.is(q, Op::Shl) && s.function.is_constant(s.first(q), 1))
        return b(Op::Shl, p, s.second(q));
    }
    return {};
  }
  if (std::has_single_bit(*s.y_bits)) return b(Op::Shl, s.x, b.u32(std::countr_zero(*s.y_bits)));
  if (*s.y_bits == all_ones(s.type)) return b(Op::INeg, s.x);
  const WithConstant scaled = match_scaled(s, s.x);
  return scaled ? b(Op::IMul, scaled.x, s.constant(scaled.constant * *s.y_bits)) : Value{};
}

Value rewrite_min_max(const Site& s) {
  if (s.x == s.y) return s.x;
  const bool is_min = s.op == Op::SMin || s.op == Op::UMin;
  const auto by_order = [&](const auto& left, const auto& right) {
    if (left.max <= right.min) return is_min ? s.x : s.y;
    return right.max <= left.min ? (is_min ? s.y : s.x) : Value{};
  };
  if (s.op == Op::UMin || s.op == Op::UMax) return by_order(s.ranges[s.x], s.ranges[s.y]);
  return by_order(s.ranges.as_signed(s.x), s.ranges.as_signed(s.y));
}

/// If `value` is an IAdd, an Or or an Xor, and only one operand affects the bits in the mask
/// `wanted`, returns that operand.
Value sole_source_of_bits(const Site& s, Value value, uint64_t wanted) {
  const Op op = s.function.op(value);
  if (op != Op::IAdd && op != Op::Or && op != Op::Xor) return {};
  const uint64_t first = s.ranges[s.first(value)].bits;
  const uint64_t second = s.ranges[s.second(value)].bits;
  // If the addition can carry, all lower bits matter too.
  if (op == Op::IAdd && (first & second) != 0)
    wanted = ~uint64_t{0} >> std::countl_zero(wanted | 1);
  if ((second & wanted) == 0) return s.first(value);
  return (first & wanted) == 0 ? s.second(value) : Value{};
}

/// Shortens the Or or the Xor of two Ands, as the rounds of hash functions have them.
Value factor_masks(const Site& s) {
  Builder& b = s.b;
  const auto is_own_and = [&](Value value) {
    return s.is(value, Op::And) && s.is_only_user_of(value);
  };
  if (!is_own_and(s.x) || !is_own_and(s.y)) return {};
  for (const auto& [left, right] : {std::pair(s.x, s.y), std::pair(s.y, s.x)}) {
    for (uint32_t i = 0; i < 4; ++i) {
      const Value mask = s.function.operand(left, i / 2);
      const Value p = s.function.operand(left, 1 - i / 2);
      const Value other = s.function.operand(right, i % 2);
      const Value q = s.function.operand(right, 1 - i % 2);
      // (m & p) op (m & q) = m & (p op q)
      if (other == mask) return b(Op::And, mask, b(s.op, p, q));
      // (m & p) op (~m & q) = q ^ (m & (p ^ q)), which needs no Not.
      if (match(s.function, other, Op::Not) == mask && s.is_only_user_of(other))
        return b(Op::Xor, q, b(Op::And, mask, b(Op::Xor, p, q)));
    }
  }
  return {};
}

Value rewrite_bitwise(const Site& s) {
  Builder& b = s.b;
  if (s.x == s.y) return s.op == Op::Xor ? s.constant(0) : s.x;
  if (!s.y_bits) return s.op == Op::And ? Value{} : factor_masks(s);
  if (s.op == Op::Xor && *s.y_bits == all_ones(s.type)) return b(Op::Not, s.x);
  if (s.op != Op::And) return {};
  const Value source = sole_source_of_bits(s, s.x, *s.y_bits);
  return source ? b(Op::And, source, s.y) : Value{};
}

Value rewrite_left_shift(const Site& s, uint32_t count) {
  Builder& b = s.b;
  if (const WithConstant scaled = match_scaled(s, s.x)) {
    return b(Op::IMul, scaled.x, s.constant(scaled.constant << count));
  }
  // ((a >> n) + c) << n = ((a >> n) << n) + (c << n), where the two shifts then combine.
  if (const WithConstant sum = s.with_constant(s.x, Op::IAdd);
      sum && s.is_only_user_of(s.x) && s.with_constant(sum.x, Op::UShr).constant == count) {
    return b(Op::IAdd, b(Op::Shl, sum.x, s.y), s.constant(sum.constant << count));
  }
  // (a >> n) << n clears the low bits.
  const WithConstant right = s.with_constant(s.x, Op::UShr);
  if (right && right.constant == count)
    return b(Op::And, right.x, s.constant(~uint64_t{0} << count));
  // If the right shift only drops zeros, the two shifts combine into one.
  if (!right || right.constant >= size_in_bits(s.type) ||
      s.ranges[right.x].trailing_zeros() < right.constant)
    return {};
  if (right.constant > count) return b(Op::UShr, right.x, b.u32(right.constant - count));
  return b(Op::Shl, right.x, b.u32(count - right.constant));
}

Value rewrite_right_shift(const Site& s, uint32_t count) {
  Builder& b = s.b;
  const uint32_t bits = size_in_bits(s.type);
  if (const WithConstant inner = s.with_constant(s.x, s.op); inner && inner.constant < bits) {
    if (inner.constant + count < bits) return b(s.op, inner.x, b.u32(inner.constant + count));
    return s.op == Op::UShr ? s.constant(0) : b(s.op, inner.x, b.u32(bits - 1));
  }
  if (s.op != Op::UShr) return {};
  if (const WithConstant left = s.with_constant(s.x, Op::Shl); left && left.constant < bits) {
    if (left.constant == count) return b(Op::And, left.x, s.constant(all_ones(s.type) >> count));
    const bool keeps_all_bits = s.ranges[left.x].max <= all_ones(s.type) >> left.constant;
    if (keeps_all_bits && left.constant > count)
      return b(Op::Shl, left.x, b.u32(left.constant - count));
    if (keeps_all_bits) return b(Op::UShr, left.x, b.u32(count - left.constant));
  }
  const Value source = sole_source_of_bits(s, s.x, all_ones(s.type) << count);
  return source ? b(Op::UShr, source, s.y) : Value{};
}

Value rewrite_shift(const Site& s) {
  const uint64_t count_mask = s.type == Type::B64 ? 63 : 31;
  if (s.op == Op::SShr && s.ranges.is_non_negative(s.x)) return s.b(Op::UShr, s.x, s.y);
  const WithConstant masked = s.with_constant(s.y, Op::And);
  if (masked && (masked.constant & count_mask) == count_mask) return s.b(s.op, s.x, masked.x);
  // A count of (a & m) << n needs no mask that clears only bits which the shift ignores.
  if (const WithConstant scaled = s.with_constant(s.y, Op::Shl); scaled && scaled.constant < 5) {
    const WithConstant inner = s.with_constant(scaled.x, Op::And);
    if (inner && (~inner.constant << scaled.constant & count_mask) == 0 && s.is_only_user_of(s.y)) {
      return s.b(s.op, s.x, s.b(Op::Shl, inner.x, s.second(s.y)));
    }
  }
  if (!s.y_bits) return {};
  if (*s.y_bits > count_mask) return s.b(s.op, s.x, s.b.u32(*s.y_bits & count_mask));
  if (*s.y_bits >= size_in_bits(s.type)) return {};
  const auto count = static_cast<uint32_t>(*s.y_bits);
  return s.op == Op::Shl ? rewrite_left_shift(s, count) : rewrite_right_shift(s, count);
}

/// A field with a constant position becomes shifts and masks, which the other rules understand.
Value rewrite_bit_extract(const Site& s) {
  Builder& b = s.b;
  const uint32_t bits = size_in_bits(s.type);
  const auto count = s.function.as_constant(s.z);
  if (!s.y_bits || !count || *s.y_bits >= bits || *count >= bits || *s.y_bits + *count > bits)
    return {};
  if (*count == 0) return s.constant(0);
  if (s.op == Op::UBitExtract) {
    return b(Op::And, b(Op::UShr, s.x, s.y), s.constant((uint64_t{1} << *count) - 1));
  }
  return b(Op::SShr, b(Op::Shl, s.x, b.u32(bits - *s.y_bits - *count)), b.u32(bits - *count));
}

}  // namespace

Value rewrite_integer(const Site& s) {
  // A mask that clears nothing is dropped first. Otherwise merge_constants would combine it with an
  // inner mask, into a second instruction for the same value.
  if (s.op == Op::And && s.y_bits && (s.ranges[s.x].bits & ~*s.y_bits) == 0) return s.x;
  const bool is_associative = s.op == Op::IAdd || is_integer_min_max(s.op) || is_binary_logic(s.op);
  if (const Value merged = is_associative ? merge_constants(s) : Value{}) return merged;
  if (is_integer_min_max(s.op)) return rewrite_min_max(s);
  if (is_divide_or_remainder(s.op)) return rewrite_division(s);
  if (is_binary_logic(s.op)) return rewrite_bitwise(s);
  if (is_shift(s.op)) return rewrite_shift(s);
  switch (s.op) {
    case Op::IAdd: return rewrite_add(s);
    case Op::ISub: return rewrite_subtract(s);
    case Op::IMul: return rewrite_multiply(s);
    case Op::INeg:
    case Op::Not: return match(s.function, s.x, s.op);
    case Op::IAbs: return s.ranges.is_non_negative(s.x) || s.is(s.x, Op::IAbs) ? s.x : Value{};
    case Op::UBitExtract:
    case Op::SBitExtract: return rewrite_bit_extract(s);
    default: return {};
  }
}

}  // namespace genvk::ir
