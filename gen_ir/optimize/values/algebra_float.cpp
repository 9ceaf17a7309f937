// Rewrite rules for float operations. Each gets the instruction `op(x, y, z)` as a Site
// (algebra.h), and returns an equal value or null. A rule that could change a result's bits must
// first ask is_relaxed() or may_drop_operation(), which apply kExact and the shader's float
// controls.

#include <array>
#include <cmath>
#include <utility>

#include "gen_ir/core/evaluate.h"
#include "gen_ir/optimize/values/algebra.h"
#include "gen_ir/optimize/values/predict.h"

namespace genvk::ir {

namespace {

/// Whether a float control, given as Shader's mask of sizes, applies to the type.
bool has_control(uint8_t sizes, Type type) {
  return holds_float(type) && (sizes & size_in_bytes(type)) != 0;
}

/// Whether a rule may change rounding, the sign of a zero, or what becomes of NaN and infinity.
bool is_relaxed(const Site& s, Value value) {
  return !s.function[value].has_flag(kExact) &&
         !has_control(s.shader.preserve_signed_zero_inf_nan, s.type);
}

/// Whether an identity such as x * 1 may become x. It may not if it has to flush a denormal x.
bool may_drop_operation(const Site& s) { return !has_control(s.shader.flush_denormals, s.type); }

bool equals(const Site& s, Value value, double number) {
  return s.function.is_constant(value, float_bits(s.type, number));
}

Value fold_constants(const Site& s) {
  const auto operands = s.function.operands(s.value);
  std::array<uint64_t, 3> bits{};
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!s.function.is_constant(operands[i])) return {};
    bits[i] = s.function[operands[i]].immediate;
  }
  const auto result = predict(s.shader, s.function[s.value], s.function.type(s.x),
                              std::span(bits).first(operands.size()));
  return result ? s.constant(result->bits) : Value{};
}

Value rewrite_negation(const Site& s) {
  const Value original = match(s.function, s.x, Op::FNeg);
  if (!original || may_drop_operation(s)) return original;
  // Selection would cancel the two negations into a copy, which flushes nothing.
  return s.b(Op::FMul, original, s.b.real(s.type, 1));
}

Value rewrite_add(const Site& s) {
  if (!s.y_bits || !may_drop_operation(s)) return {};
  // x + -0 is always x. x + 0 is not, because it turns -0 into 0.
  return *s.y_bits == sign_bit(s.type) || (*s.y_bits == 0 && is_relaxed(s, s.value)) ? s.x
                                                                                     : Value{};
}

/// If `value` is `a * c`, and c * `factor` is a normal number, builds a * (c * `factor`). The
/// shader may scale in two steps to stay in range. It does not apply where denormals must be
/// flushed, since a * c may be one.
Value merge_factors(const Site& s, Value value, uint64_t factor) {
  const WithConstant inner = s.with_constant(value, Op::FMul);
  if (!inner || !is_relaxed(s, value) || !may_drop_operation(s)) return {};
  const auto both =
      predict(s.shader, s.function[s.value], s.type, std::array{inner.constant, factor});
  const bool in_range =
      both && both->is_reproduced && std::isnormal(float_value(s.type, both->bits));
  return in_range ? s.b(Op::FMul, inner.x, s.constant(both->bits)) : Value{};
}

/// Builds p * q * `factor` with one multiplication less, if p or q is a product with a constant.
/// That changes the size of a partial product, so the factor must be too near 1 to be there for the
/// sake of range. Halves have no range to spare.
Value merge_distant_factor(const Site& s, Value p, Value q, uint64_t factor) {
  constexpr double kMaxFactor = 256;
  const double magnitude = std::abs(float_value(s.type, factor));
  if (s.type == Type::B16 || !(magnitude <= kMaxFactor && magnitude >= 1 / kMaxFactor)) return {};
  for (const auto& [scaled, other] : {std::pair(p, q), std::pair(q, p)}) {
    if (!s.is(scaled, Op::FMul) || !s.is_only_user_of(scaled)) continue;
    if (const Value merged = merge_factors(s, scaled, factor)) return s.b(Op::FMul, merged, other);
  }
  return {};
}

Value rewrite_multiply(const Site& s) {
  Builder& b = s.b;
  if (s.is(s.x, Op::FNeg) && (s.y_bits || s.is(s.y, Op::FNeg))) {
    return b(Op::FMul, s.first(s.x), b(Op::FNeg, s.y));
  }
  if (may_drop_operation(s) && equals(s, s.y, 1)) return s.x;
  if (may_drop_operation(s) && equals(s, s.y, -1)) return b(Op::FNeg, s.x);
  if (!is_relaxed(s, s.value)) return {};
  if (s.y_bits == 0U) return s.y;
  if (!s.is(s.x, Op::FMul) || !is_relaxed(s, s.x)) return {};
  const WithConstant left = s.with_constant(s.x, Op::FMul);
  // (a * c) * k = a * (c * k)
  if (left && s.y_bits) return merge_factors(s, s.x, *s.y_bits);
  if (!s.is_only_user_of(s.x)) return {};
  // ((a * c) * d) * k and (d * k) * (a * c) are (a * (c * k)) * d.
  if (s.y_bits) return merge_distant_factor(s, s.first(s.x), s.second(s.x), *s.y_bits);
  return left ? merge_distant_factor(s, s.y, left.x, left.constant) : Value{};
}

Value rewrite_fma(const Site& s) {
  Builder& b = s.b;
  if (equals(s, s.x, 1)) return b(Op::FAdd, s.y, s.z);
  if (equals(s, s.y, 1)) return b(Op::FAdd, s.x, s.z);
  if (!is_relaxed(s, s.value)) return {};
  if (equals(s, s.z, 0)) return b(Op::FMul, s.x, s.y);
  if (may_drop_operation(s) && (equals(s, s.x, 0) || equals(s, s.y, 0))) return s.z;
  return {};
}

Value rewrite_min_max(const Site& s) {
  if (s.x == s.y && may_drop_operation(s)) return s.x;
  // min(max(x, 0), 1) is saturate(x). The other nesting is not: it gives 1 for a NaN.
  if (s.op != Op::FMin || !s.is(s.x, Op::FMax) || !is_relaxed(s, s.value)) return {};
  const bool clamps = equals(s, s.y, 1) && equals(s, s.second(s.x), 0);
  return clamps ? s.b(Op::FSaturate, s.first(s.x)) : Value{};
}

Value rewrite_conversion(const Site& s) {
  const Op inner = s.function.op(s.x);
  if (s.op == Op::FToF) {
    // Widening loses nothing, so narrowing again gives the same number.
    const bool is_round_trip = inner == Op::FToF && s.function.type(s.first(s.x)) == s.type &&
                               s.function.type(s.x) > s.type;
    return is_round_trip && may_drop_operation(s) ? s.first(s.x) : Value{};
  }
  const bool drops_fraction = s.op == Op::FToS || s.op == Op::FToU;
  return drops_fraction && inner == Op::FTrunc ? s.b.emit(s.op, s.type, {s.first(s.x)}) : Value{};
}

}  // namespace

Value rewrite_float(const Site& s) {
  Builder& b = s.b;
  if (const Value folded = s.function.is_constant(s.x) ? fold_constants(s) : Value{}) return folded;
  switch (s.op) {
    case Op::FAdd: return rewrite_add(s);
    case Op::FSub: return b(Op::FAdd, s.x, b(Op::FNeg, s.y));
    case Op::FMul: return rewrite_multiply(s);
    case Op::FFma: return rewrite_fma(s);
    case Op::FMin:
    case Op::FMax: return rewrite_min_max(s);
    case Op::FNeg: return rewrite_negation(s);
    case Op::FAbs:
      return s.is(s.x, Op::FNeg) || s.is(s.x, Op::FAbs) ? b(s.op, s.first(s.x)) : Value{};
    case Op::FSaturate:
    case Op::FFloor:
    case Op::FTrunc:
    case Op::FRoundEven: return s.is(s.x, s.op) ? s.x : Value{};
    case Op::FRcp:
      return s.is(s.x, Op::FSqrt) && is_relaxed(s, s.value) ? b(Op::FRsqrt, s.first(s.x)) : Value{};
    default: return rewrite_conversion(s);
  }
}

}  // namespace genvk::ir
