// Rewrite rules for integer division and remainder. Each gets the instruction `op(x, y)` as a Site
// (algebra.h), and returns an equal value or null.
//
// Division by a constant d becomes multiplication by a scaled reciprocal (Granlund and Montgomery,
// "Division by invariant integers using multiplication", 1994). With m = 2^s / d rounded up, x / d
// = (x * m) >> s as long as (m * d - 2^s) * x < 2^s. The smallest such s is searched for, using the
// known range of x.
//
// For any dword, x / 5 is umul_high(x, 0xcccccccd) >> 2. If x < 256, it is (x * 205) >> 10, which
// needs no multiply-high.

#include <bit>

#include "gen_ir/optimize/values/algebra.h"

namespace genvk::ir {

namespace {

/// `2^shift / divisor`, rounded up.
struct Reciprocal {
  __uint128_t multiplier;
  uint32_t shift;

  Reciprocal(uint64_t divisor, uint32_t shift_count)
      : multiplier((__uint128_t{1} << shift_count) / divisor + 1), shift(shift_count) {}

  /// Whether the quotient is right for all dividends up to `max`. The rounding error times the
  /// dividend must stay below one unit of the result.
  bool is_exact_up_to(uint64_t divisor, uint64_t max) const {
    const __uint128_t one = __uint128_t{1} << shift;
    return (multiplier * divisor - one) * max < one;
  }
};

Value unsigned_quotient(const Site& s, uint64_t divisor) {
  Builder& b = s.b;
  const uint32_t bits = size_in_bits(s.type);
  const uint64_t max = s.ranges[s.x].max;
  if (divisor > max / 2) {
    return b(Op::Select, b(Op::UGe, s.x, s.y), s.constant(1), s.constant(0));
  }
  const auto divisor_bits = static_cast<uint32_t>(std::bit_width(divisor));
  // An ordinary multiplication is enough if the product cannot overflow.
  for (uint32_t shift = divisor_bits; shift < bits; ++shift) {
    const Reciprocal small(divisor, shift);
    if (small.multiplier * max > all_ones(s.type)) break;
    if (!small.is_exact_up_to(divisor, max)) continue;
    return b(Op::UShr, b(Op::IMul, s.x, s.constant(small.multiplier)), b.u32(shift));
  }
  for (uint32_t shift = bits; shift < bits + divisor_bits; ++shift) {
    const Reciprocal high(divisor, shift);
    if (!high.is_exact_up_to(divisor, max)) continue;
    return b(Op::UShr, b(Op::UMulHigh, s.x, s.constant(high.multiplier)), b.u32(shift - bits));
  }
  if (divisor % 2 == 0) return b(Op::UDiv, b(Op::UShr, s.x, b.u32(1)), s.constant(divisor / 2));
  // The multiplier needs one bit more than the type has. That bit contributes x, which is added as
  // (x - part) / 2 + part so that the sum cannot overflow.
  const Reciprocal wide(divisor, bits + divisor_bits);
  const Value part = b(Op::UMulHigh, s.x, s.constant(wide.multiplier));
  const Value half = b(Op::IAdd, b(Op::UShr, b(Op::ISub, s.x, part), b.u32(1)), part);
  return b(Op::UShr, half, b.u32(divisor_bits - 1));
}

/// Builds `x / magnitude`, rounded toward zero, for a positive divisor.
Value signed_quotient(const Site& s, uint64_t magnitude) {
  Builder& b = s.b;
  if (magnitude == 1) return s.x;
  const uint32_t bits = size_in_bits(s.type);
  const auto log = static_cast<uint32_t>(std::bit_width(magnitude) - 1);
  const Value sign = b(Op::SShr, s.x, b.u32(bits - 1));
  if (std::has_single_bit(magnitude)) {
    const Value toward_zero = b(Op::And, sign, s.constant(magnitude - 1));
    return b(Op::SShr, b(Op::IAdd, s.x, toward_zero), b.u32(log));
  }
  const Reciprocal narrow(magnitude, bits + log - 1);
  const bool fits = narrow.is_exact_up_to(magnitude, sign_bit(s.type));
  const Reciprocal chosen = fits ? narrow : Reciprocal(magnitude, bits + log);
  Value product = b(Op::SMulHigh, s.x, s.constant(chosen.multiplier));
  // SMulHigh reads the wider multiplier as negative, which subtracts x from the product.
  if (!fits) product = b(Op::IAdd, product, s.x);
  return b(Op::ISub, b(Op::SShr, product, b.u32(chosen.shift - bits)), sign);
}

/// Handles a dividend that is smaller than the divisor, and a divisor that is a power of two.
Value rewrite_unsigned(const Site& s) {
  Builder& b = s.b;
  const bool is_remainder = s.op == Op::URem;
  if (s.ranges[s.x].max < s.ranges[s.y].min) return is_remainder ? s.x : s.constant(0);
  const bool by_shifted_one = s.is(s.y, Op::Shl) && s.function.is_constant(s.first(s.y), 1);
  if (!by_shifted_one && !(s.y_bits && std::has_single_bit(*s.y_bits))) return {};
  if (is_remainder) return b(Op::And, s.x, b(Op::ISub, s.y, s.constant(1)));
  return b(Op::UShr, s.x, s.y_bits ? b.u32(std::countr_zero(*s.y_bits)) : s.second(s.y));
}

/// Whether the shader also divides this remainder's operands, so that the quotient can be shared.
bool has_quotient(const Site& s, Op division) {
  constexpr uint32_t kMaxUses = 16;
  uint32_t count = 0;
  for (Use use : s.function.uses(s.x)) {
    if (s.is(use.user, division) && s.first(use.user) == s.x && s.second(use.user) == s.y)
      return true;
    if (++count == kMaxUses) break;
  }
  return false;
}

}  // namespace

Value rewrite_division(const Site& s) {
  Builder& b = s.b;
  const bool is_signed = s.op == Op::SDiv || s.op == Op::SRem;
  const bool is_remainder = s.op == Op::URem || s.op == Op::SRem;
  if (is_signed && s.ranges.is_non_negative(s.x) && s.ranges.is_non_negative(s.y)) {
    return b(is_remainder ? Op::URem : Op::UDiv, s.x, s.y);
  }
  if (const Value simple = is_signed ? Value{} : rewrite_unsigned(s)) return simple;
  const Op division = is_signed ? Op::SDiv : Op::UDiv;
  const auto from_quotient = [&] {
    const Value remainder = b(Op::ISub, s.x, b(Op::IMul, b(division, s.x, s.y), s.y));
    // The difference does not show that it is less than the divisor.
    s.ranges.update(s.value);
    if (s.is(remainder, Op::ISub)) s.ranges.inherit(remainder, s.value);
    return remainder;
  };
  if (is_remainder && !s.y_bits && has_quotient(s, division)) return from_quotient();
  // Bytes and words are handled after lower_operations has widened them.
  if (!s.y_bits || *s.y_bits == 0 || is_sub_dword(s.type)) return {};
  // A dword waits until the SIMD width is chosen. By then, unrolling and the width may have
  // narrowed its range enough to avoid a multiply-high.
  if (s.type == Type::B32 && s.target.simd_width == 0) return {};
  if (is_remainder) return from_quotient();
  if (!is_signed) return unsigned_quotient(s, *s.y_bits);
  if (*s.y_bits < sign_bit(s.type)) return signed_quotient(s, *s.y_bits);
  return b(Op::INeg, signed_quotient(s, -*s.y_bits & all_ones(s.type)));
}

}  // namespace genvk::ir
