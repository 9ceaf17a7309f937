// Rewrite rules for extensions, truncations, Pack and Unpack. Each gets the instruction `op(x)` as
// a Site (algebra.h), and returns an equal value or null.

#include <algorithm>

#include "gen_ir/optimize/values/algebra.h"
#include "gen_ir/optimize/values/low_dwords.h"

namespace genvk::ir {

namespace {

/// The hardware has no move between a byte and a quadword. lower_operations splits such a
/// conversion in two, and these rules must not join it again.
bool is_one_move(Type from, Type to) {
  return std::min(from, to) != Type::B8 || std::max(from, to) != Type::B64;
}

bool is_extension(const Site& s, Value value) {
  return s.is(value, Op::ZeroExtend) || s.is(value, Op::SignExtend);
}

Value rewrite_extension(const Site& s) {
  if (s.op == Op::SignExtend && s.ranges.is_non_negative(s.x)) return s.b.resize(s.type, s.x);
  if ((s.is(s.x, Op::ZeroExtend) || s.is(s.x, s.op)) &&
      is_one_move(s.function.type(s.first(s.x)), s.type)) {
    return s.b.emit(s.function.op(s.x), s.type, {s.first(s.x)});
  }
  // Truncating and extending again changes nothing if the value fits the narrow type.
  const Value whole = whole_of(s.function, s.x, 0);
  if (!whole || s.function.type(whole) != s.type) return {};
  const Type narrow = s.function.type(s.x);
  const bool fits = s.op == Op::ZeroExtend ? s.ranges[whole].fits(narrow)
                                           : s.ranges.as_signed(whole).fits(narrow);
  return fits ? whole : Value{};
}

/// Does 64-bit arithmetic in 32 bits where its one user reads only the low dword.
Value narrow_arithmetic(const Site& s) {
  const bool applies = s.type == Type::B32 && s.is_only_user_of(s.x) && !s.is(s.x, Op::Phi) &&
                       has_dword_form(s.function, s.ranges, s.x);
  return applies ? build_on_low_dwords(s.b, s.x) : Value{};
}

/// Simplifies taking part `index` of `x`. A Truncate takes part 0.
Value rewrite_unpack(const Site& s, uint32_t index) {
  Builder& b = s.b;
  const uint32_t size = size_in_bytes(s.type);
  const uint32_t offset = index * size;
  if (s.is(s.x, Op::Pack)) {
    const uint32_t part_size = size_in_bytes(s.function.type(s.first(s.x)));
    if (part_size < size) return {};
    return b.unpack(s.type, s.function.operand(s.x, offset / part_size), offset % part_size / size);
  }
  if (is_extension(s, s.x)) {
    const Value inner = s.first(s.x);
    if (index == 0) return b.resize(s.type, inner, s.is(s.x, Op::SignExtend));
    if (offset < size_in_bytes(s.function.type(inner))) return b.unpack(s.type, inner, index);
  }
  // Part i of a value that is shifted right by n whole parts is part i + n of the value.
  const WithConstant shifted = s.with_constant(s.x, Op::UShr);
  const Type whole = s.function.type(s.x);
  if (shifted && shifted.constant % (8 * size) == 0 &&
      shifted.constant / 8 + offset < size_in_bytes(whole) && is_one_move(whole, s.type)) {
    return b.unpack(s.type, shifted.x, index + shifted.constant / (8 * size));
  }
  return index == 0 ? narrow_arithmetic(s) : Value{};
}

}  // namespace

Value rewrite_resize(const Site& s) {
  switch (s.op) {
    case Op::ZeroExtend:
    case Op::SignExtend: return rewrite_extension(s);
    case Op::Truncate: return rewrite_unpack(s, 0);
    case Op::Unpack: return rewrite_unpack(s, static_cast<uint32_t>(s.function[s.value].immediate));
    case Op::Pack: return repacked_whole(s.function, s.value);
    default: return {};
  }
}

}  // namespace genvk::ir
