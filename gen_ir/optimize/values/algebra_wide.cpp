// Rewrite rules that do a 64-bit integer operation in 32 bits, where the ranges allow. Each gets
// the instruction `op(x, y)` as a Site (algebra.h), and returns an equal value or null.
//
// The result is an extension of the narrow operation, and its operands are truncations. Other rules
// cancel those against their neighbours, so a whole expression becomes narrow, operation by
// operation. With dwords a and b, zero_extend(a) / zero_extend(b) becomes zero_extend(a / b).

#include <limits>

#include "gen_ir/optimize/values/algebra.h"
#include "gen_ir/optimize/values/low_dwords.h"

namespace genvk::ir {

namespace {

bool fits_unsigned(const Site& s, Value value) { return s.ranges[value].fits(Type::B32); }
bool fits_signed(const Site& s, Value value) { return s.ranges.as_signed(value).fits(Type::B32); }

Value extend_narrow_form(const Site& s, bool is_signed) {
  return s.b.resize(Type::B64, build_on_low_dwords(s.b, s.value), is_signed);
}

Value rewrite_comparison(const Site& s) {
  Builder& b = s.b;
  // Sign extension keeps both the signed and the unsigned order.
  if (fits_signed(s, s.x) && fits_signed(s, s.y)) return build_on_low_dwords(b, s.value);
  const bool x_is_unsigned = fits_unsigned(s, s.x);
  const bool y_is_unsigned = fits_unsigned(s, s.y);
  if (!x_is_unsigned && !y_is_unsigned) return {};
  const Value other = x_is_unsigned ? s.y : s.x;
  const bool both_are_unsigned = x_is_unsigned && y_is_unsigned;
  if (!both_are_unsigned && !fits_signed(s, other)) return {};

  const Op op = s.op == Op::SLt ? Op::ULt : s.op == Op::SGe ? Op::UGe : s.op;
  const Value left = b.resize(Type::B32, s.x);
  const Value right = b.resize(Type::B32, s.y);
  const Value as_unsigned = b(op, left, right);
  if (both_are_unsigned) return as_unsigned;
  // If the signed operand is negative, the outcome is the same as for -1 against 0.
  const Value if_negative = b(s.op, b.constant(Type::B64, x_is_unsigned ? 0 : ~uint64_t{0}),
                              b.constant(Type::B64, x_is_unsigned ? ~uint64_t{0} : 0));
  const Value is_negative = b(Op::SLt, x_is_unsigned ? right : left, b.u32(0));
  return b(Op::Select, is_negative, if_negative, as_unsigned);
}

Value rewrite_signed_division(const Site& s) {
  // The least dword divided by -1 overflows a dword.
  const bool may_overflow = s.ranges.as_signed(s.x).min == std::numeric_limits<int32_t>::min() &&
                            !s.ranges.is_non_negative(s.y);
  const bool fits = fits_signed(s, s.x) && fits_signed(s, s.y) && !may_overflow;
  return fits ? extend_narrow_form(s, true) : Value{};
}

Value rewrite_conversion(const Site& s) {
  const bool is_unsigned = fits_unsigned(s, s.x);
  if (!is_unsigned && (s.op == Op::UToF || !fits_signed(s, s.x))) return {};
  return s.b.emit(is_unsigned ? Op::UToF : Op::SToF, s.type, {s.b.resize(Type::B32, s.x)});
}

/// Narrows an operation that wraps, if its result fits.
Value rewrite_modular(const Site& s) {
  if (!has_dword_form(s.function, s.ranges, s.value)) return {};
  s.ranges.update(s.value);
  if (fits_unsigned(s, s.value)) return extend_narrow_form(s, false);
  return fits_signed(s, s.value) ? extend_narrow_form(s, true) : Value{};
}

}  // namespace

Value rewrite_wide(const Site& s) {
  if (compares_integers(s.op)) return rewrite_comparison(s);
  const auto narrow_if = [&](bool fits, bool is_signed) {
    return fits ? extend_narrow_form(s, is_signed) : Value{};
  };
  switch (s.op) {
    case Op::UDiv:
    case Op::URem:
    case Op::UMin:
    case Op::UMax: return narrow_if(fits_unsigned(s, s.x) && fits_unsigned(s, s.y), false);
    case Op::SMin:
    case Op::SMax: return narrow_if(fits_signed(s, s.x) && fits_signed(s, s.y), true);
    case Op::UShr: return narrow_if(fits_unsigned(s, s.x) && s.ranges[s.y].max < 32, false);
    case Op::SShr: return narrow_if(fits_signed(s, s.x) && s.ranges[s.y].max < 32, true);
    case Op::IAbs: return narrow_if(fits_signed(s, s.x), false);
    case Op::SDiv:
    case Op::SRem: return rewrite_signed_division(s);
    case Op::SToF:
    case Op::UToF: return rewrite_conversion(s);
    default: return rewrite_modular(s);
  }
}

}  // namespace genvk::ir
