// Finds the linear form of an integer by distributing constant factors over its expression tree.
//
// Additions, subtractions, and multiplications or shifts by constants are expanded recursively. Any
// other value becomes an opaque term. The invariant is that the terms and the offset collected so
// far, plus the subexpressions still to expand, equal the original value modulo 2^bits.
//
//   (i + 3) * 4 + j   and   j + (i << 2) + 16
//
// both have the base 4*i + j, with the offsets 12 and 16.

#include "gen_ir/analysis/linear_form.h"

#include <algorithm>

namespace genvk::ir {

namespace {

/// Bounds the instructions that one query looks through.
constexpr uint32_t kMaxExpansions = 40;

class Expansion {
 public:
  Expansion(const Function& function, const Ranges& ranges, Type type)
      : function_(function), ranges_(ranges), type_(type) {}

  /// Adds `value * factor` to the form. Returns false if that takes too many terms.
  bool add(Value value, uint64_t factor) {
    if (const auto constant = function_.as_constant(value)) {
      offset_ += *constant * factor;
      return true;
    }
    const auto operands = function_.operands(value);
    if (operands.empty() || ++expansions_ > kMaxExpansions || !cannot_wrap_early(value)) {
      return add_term(value, factor);
    }
    const auto constant = function_.as_constant(operands.back());
    switch (function_.op(value)) {
      case Op::Or:
        // An Or of disjoint bits is an addition.
        if ((ranges_[operands[0]].bits & ranges_[operands[1]].bits) != 0) break;
        [[fallthrough]];
      case Op::IAdd: return add(operands[0], factor) && add(operands[1], factor);
      case Op::ISub: return add(operands[0], factor) && add(operands[1], -factor);
      case Op::INeg: return add(operands[0], -factor);
      case Op::ZeroExtend: return add(operands[0], factor);
      case Op::IMul:
        return constant ? add(operands[0], factor * *constant) : add_product(value, factor);
      case Op::Shl:
        if (!constant || *constant >= size_in_bits(function_.type(value))) break;
        return add(operands[0], factor << *constant);
      case Op::UShr:
        // Splitting a dividend that wraps makes an error in the top n bits of the quotient. So
        // `factor` must be a multiple of 2^n, which shifts the error out again.
        if (!constant || *constant > static_cast<uint64_t>(std::countr_zero(factor))) break;
        if (*constant >= size_in_bits(type_)) break;
        return add_quotient(operands[0], static_cast<uint32_t>(*constant), factor);
      case Op::And: {
        // Clearing the low n bits is (a >> n) << n.
        const int shift = std::countr_zero(constant.value_or(1));
        if (!constant || shift == 64 || *constant != (all_ones(type_) << shift & all_ones(type_)))
          break;
        return add_quotient(operands[0], shift, factor << shift);
      }
      default: break;
    }
    return add_term(value, factor);
  }

  /// Adds `(dividend >> shift) * factor`, using (a + c) >> n = (a >> n) + (c >> n) where c is a
  /// multiple of 2^n.
  bool add_quotient(Value dividend, uint32_t shift, uint64_t factor) {
    if (function_.op(dividend) == Op::IAdd) {
      const auto constant = function_.as_constant(function_.operand(dividend, 1));
      if (constant && std::countr_zero(*constant) >= static_cast<int>(shift)) {
        offset_ += (*constant >> shift) * factor;
        dividend = function_.operand(dividend, 0);
      }
    }
    const bool divides_exactly = ranges_[dividend].trailing_zeros() >= shift;
    return divides_exactly ? add(dividend, factor >> shift) : add_term(dividend, factor, ~shift);
  }

  /// Adds `product * factor`, using (a + c) * b = a * b + c * b.
  bool add_product(Value product, uint64_t factor) {
    product_ = product;
    factors_ = {function_.operand(product, 0), function_.operand(product, 1)};
    for (size_t side = 0; side < 2; ++side) {
      const Value sum = factors_[side];
      if (function_.op(sum) != Op::IAdd) continue;
      const auto constant = function_.as_constant(function_.operand(sum, 1));
      if (!constant) continue;
      factors_[side] = function_.operand(sum, 0);
      if (!add_term(factors_[1 - side], factor * *constant)) return false;
      break;
    }
    const auto [low, high] = std::minmax(factors_[0].index, factors_[1].index);
    return add_term({low}, factor, high);
  }

  bool add_term(Value value, uint64_t factor, uint32_t modifier = 0) {
    for (uint32_t i = 0; i < count_; ++i) {
      if (terms_[i].value != value.index || terms_[i].modifier != modifier) continue;
      terms_[i].factor += factor;
      return true;
    }
    if (count_ == terms_.size()) return false;
    // Insertion keeps the terms sorted.
    const Terms::Term term{value.index, modifier, factor};
    uint32_t at = count_++;
    for (; at > 0 && terms_[at - 1] > term; --at) terms_[at] = terms_[at - 1];
    terms_[at] = term;
    return true;
  }

  LinearForm result() const {
    LinearForm form{.offset = sign_extend(type_, offset_ & all_ones(type_)),
                    .product = product_,
                    .factors = factors_};
    for (uint32_t i = 0; i < count_; ++i) {
      const uint64_t factor = terms_[i].factor & all_ones(type_);
      if (factor == 0) continue;
      form.base.terms[form.base.count++] = {terms_[i].value, terms_[i].modifier, factor};
      uint32_t zeros = ranges_[Value{terms_[i].value}].trailing_zeros();
      zeros -= std::min(zeros, terms_[i].shift());
      zeros += std::countr_zero(factor);
      form.base_trailing_zeros = std::min(form.base_trailing_zeros, zeros);
    }
    return form;
  }

 private:
  /// Whether `value` may be expanded. The operand of a ZeroExtend wraps at a narrower size than the
  /// form does, so its arithmetic must be known not to overflow.
  bool cannot_wrap_early(Value value) const {
    const Type type = function_.type(value);
    if (type == type_) return true;
    const auto operands = function_.operands(value);
    const __uint128_t a = ranges_[operands.front()].max;
    const uint64_t b = ranges_[operands.back()].max;
    switch (function_.op(value)) {
      case Op::Or:
      case Op::ZeroExtend: return true;
      case Op::IAdd: return a + b <= all_ones(type);
      case Op::IMul: return function_.is_constant(operands.back()) && a * b <= all_ones(type);
      case Op::Shl: return b < size_in_bits(type) && a << b <= all_ones(type);
      default: return false;
    }
  }

  const Function& function_;
  const Ranges& ranges_;
  Type type_;
  std::array<Terms::Term, Terms::kCapacity> terms_;
  uint32_t count_ = 0;
  uint32_t expansions_ = 0;
  uint64_t offset_ = 0;
  Value product_;
  std::array<Value, 2> factors_;
};

}  // namespace

uint64_t Terms::hash() const {
  uint64_t hash = 0;
  for (uint32_t i = 0; i < count; ++i)
    hash = mix_hash(hash, terms[i].factor << 24 ^ terms[i].value);
  return hash;
}

LinearForm linear_form(const Function& function, const Ranges& ranges, Value value) {
  Expansion whole(function, ranges, function.type(value));
  if (whole.add(value, 1)) return whole.result();

  // There are too many terms, so split off only a top-level constant.
  Expansion shallow(function, ranges, function.type(value));
  const bool has_offset =
      function.op(value) == Op::IAdd && function.is_constant(function.operand(value, 1));
  if (has_offset) shallow.add(function.operand(value, 1), 1);
  shallow.add_term(has_offset ? function.operand(value, 0) : value, 1);
  return shallow.result();
}

}  // namespace genvk::ir
