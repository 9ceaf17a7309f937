// Rewrite rules for Bool logic, integer comparisons and selects. Each gets the instruction `op(x,
// y, z)` as a Site (algebra.h), and returns an equal value or null.

#include <utility>

#include "gen_ir/optimize/values/algebra.h"

namespace genvk::ir {

namespace {

bool are_opposite(const Site& s, Value p, Value q) {
  return match(s.function, p, Op::Not) == q || match(s.function, q, Op::Not) == p;
}

Value rewrite_not(const Site& s) {
  if (s.is(s.x, Op::Not)) return s.first(s.x);
  const bool has_inverse =
      compares_integers(s.function.op(s.x)) || s.is(s.x, Op::FEq) || s.is(s.x, Op::FNe);
  return has_inverse && s.is_only_user_of(s.x) ? negate_condition(s.b, s.x) : Value{};
}

Value rewrite_logic(const Site& s) {
  Builder& b = s.b;
  if (s.x == s.y) return s.op == Op::Xor ? b.boolean(false) : s.x;
  if (are_opposite(s, s.x, s.y)) return b.boolean(s.op != Op::And);
  if (s.op == Op::Xor) return s.y_bits ? b(Op::Not, s.x) : Value{};
  const Op dual = s.op == Op::And ? Op::Or : Op::And;
  for (const auto& [p, q] : {std::pair(s.x, s.y), std::pair(s.y, s.x)}) {
    if (!s.is(q, s.op) && !s.is(q, dual)) continue;
    // p & (p & a) = p & a, and p & (p | a) = p
    if (s.first(q) == p || s.second(q) == p) return s.is(q, dual) ? p : q;
    // p & (!p | a) = p & a
    if (s.is(q, dual) && are_opposite(s, s.first(q), p)) return b(s.op, p, s.second(q));
    if (s.is(q, dual) && are_opposite(s, s.second(q), p)) return b(s.op, p, s.first(q));
  }
  // !p & !q = !(p | q)
  if (s.is(s.x, Op::Not) && s.is(s.y, Op::Not) && s.is_only_user_of(s.x) &&
      s.is_only_user_of(s.y)) {
    return b(Op::Not, b(dual, s.first(s.x), s.first(s.y)));
  }
  return {};
}

Value rewrite_equality(const Site& s) {
  Builder& b = s.b;
  const bool wants_equal = s.op == Op::IEq;
  if (s.function.type(s.x) == Type::Bool) {
    const Value differ = b(Op::Xor, s.x, s.y);
    return wants_equal ? b(Op::Not, differ) : differ;
  }
  const Range left = s.ranges[s.x];
  const Range right = s.ranges[s.y];
  if (s.x == s.y) return b.boolean(wants_equal);
  if (left.max < right.min || right.max < left.min || (s.y_bits && (*s.y_bits & ~left.bits) != 0)) {
    return b.boolean(!wants_equal);
  }
  if (!s.y_bits || !s.is_only_user_of(s.x)) return {};
  // a + c == k becomes a == k - c. Then a - b == 0 and a ^ b == 0 become a == b.
  if (s.with_constant(s.x, Op::IAdd)) return b(s.op, s.first(s.x), b(Op::ISub, s.y, s.second(s.x)));
  if (*s.y_bits == 0 && (s.is(s.x, Op::ISub) || s.is(s.x, Op::Xor))) {
    return b(s.op, s.first(s.x), s.second(s.x));
  }
  return {};
}

Value rewrite_order(const Site& s) {
  const bool wants_less = s.op == Op::SLt || s.op == Op::ULt;
  if (s.x == s.y) return s.b.boolean(!wants_less);
  const bool is_signed = s.op == Op::SLt || s.op == Op::SGe;
  if (is_signed) {
    const SignedRange left = s.ranges.as_signed(s.x);
    const SignedRange right = s.ranges.as_signed(s.y);
    if (left.max < right.min) return s.b.boolean(wants_less);
    if (left.min >= right.max) return s.b.boolean(!wants_less);
    if (left.min < 0 || right.min < 0) return {};
  }
  if (s.ranges[s.x].max < s.ranges[s.y].min) return s.b.boolean(wants_less);
  if (s.ranges[s.x].min >= s.ranges[s.y].max) return s.b.boolean(!wants_less);
  // 0 < y is y != 0, which the instruction that computes y can test with a conditional modifier.
  if (!s.function.is_constant(s.x, 0)) return {};
  return s.b(wants_less ? Op::INe : Op::IEq, s.y, s.x);
}

Value rewrite_bool_select(const Site& s) {
  Builder& b = s.b;
  if (s.function.is_constant(s.y, 1) || s.y == s.x) return b(Op::Or, s.x, s.z);
  if (s.function.is_constant(s.z, 0) || s.z == s.x) return b(Op::And, s.x, s.y);
  if (s.function.is_constant(s.y, 0)) return b(Op::And, b(Op::Not, s.x), s.z);
  if (s.function.is_constant(s.z, 1)) return b(Op::Or, b(Op::Not, s.x), s.y);
  return {};
}

/// Simplifies a select between the two values that its condition compares: a < b ? a : b is min(a,
/// b).
Value rewrite_select_of_compared(const Site& s) {
  const Op comparison = s.function.op(s.x);
  if (!compares_integers(comparison)) return {};
  const bool in_order = s.first(s.x) == s.y && s.second(s.x) == s.z;
  if (!in_order && !(s.first(s.x) == s.z && s.second(s.x) == s.y)) return {};
  if (comparison == Op::IEq || comparison == Op::INe) return comparison == Op::IEq ? s.z : s.y;
  const bool is_min = in_order == (comparison == Op::SLt || comparison == Op::ULt);
  if (comparison == Op::SLt || comparison == Op::SGe)
    return s.b(is_min ? Op::SMin : Op::SMax, s.y, s.z);
  return s.b(is_min ? Op::UMin : Op::UMax, s.y, s.z);
}

/// Replaces a select on a comparison with a constant k by arithmetic, which needs no comparison.
Value rewrite_select_of_tested(const Site& s) {
  const Op comparison = s.function.op(s.x);
  if (!compares_integers(comparison) || s.type != Type::B32 || !s.is_only_user_of(s.x)) return {};
  const Value a = s.first(s.x);
  const auto k = s.function.as_constant(s.second(s.x));
  if (!k || s.function.type(a) != s.type) return {};
  // a >= k ? a - k : a is min(a - k, a), since the difference otherwise wraps to above a.
  if (comparison == Op::UGe || comparison == Op::ULt) {
    const auto [reduced, kept] = comparison == Op::UGe ? std::pair(s.y, s.z) : std::pair(s.z, s.y);
    const WithConstant sum = s.with_constant(reduced, Op::IAdd);
    const bool matches = kept == a && sum.x == a && sum.constant == (-*k & all_ones(s.type));
    return matches ? s.b(Op::UMin, reduced, a) : Value{};
  }
  // For a single bit, a != 0 ? c : 0 is a * c.
  if ((comparison != Op::IEq && comparison != Op::INe) || s.ranges[a].max > 1 || *k > 1) return {};
  const bool holds_for_one = (comparison == Op::IEq) == (*k == 1);
  const auto [for_one, for_zero] = holds_for_one ? std::pair(s.y, s.z) : std::pair(s.z, s.y);
  const bool scales = s.function.is_constant(for_one) && s.function.is_constant(for_zero, 0);
  return scales ? s.b(Op::IMul, a, for_one) : Value{};
}

Value rewrite_select(const Site& s) {
  Builder& b = s.b;
  if (s.is(s.x, Op::Not)) return b(Op::Select, s.first(s.x), s.z, s.y);
  if (match(s.function, s.y, Op::Select) == s.x) return b(Op::Select, s.x, s.second(s.y), s.z);
  if (match(s.function, s.z, Op::Select) == s.x) {
    return b(Op::Select, s.x, s.y, s.function.operand(s.z, 2));
  }
  if (s.type == Type::Bool) return rewrite_bool_select(s);
  const Value chosen = rewrite_select_of_compared(s);
  return chosen ? chosen : rewrite_select_of_tested(s);
}

}  // namespace

Value rewrite_condition(const Site& s) {
  switch (s.op) {
    case Op::Not: return rewrite_not(s);
    case Op::And:
    case Op::Or:
    case Op::Xor: return rewrite_logic(s);
    case Op::IEq:
    case Op::INe: return rewrite_equality(s);
    case Op::SLt:
    case Op::SGe:
    case Op::ULt:
    case Op::UGe: return rewrite_order(s);
    case Op::Select: return rewrite_select(s);
    default: return {};
  }
}

}  // namespace genvk::ir
