// Combines instructions into forms that the hardware executes as one:
//
// - A float multiplication and an addition become a multiply-add, unless either is kExact. A
//   product is fused only if all its users can fuse it, so that the multiplication disappears.
// - Parts that only reassemble one value, as merged loads leave them, become that value.
//
// The walk goes backwards, so it meets the root of each pattern first, and erases the operands that
// fusing has left unused as it reaches them.

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "gen_ir/analysis/structure.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/optimize/passes.h"
#include "gen_ir/optimize/values/factor_products.h"

namespace genvk::ir {

namespace {

// A dot product is rebuilt at its final sum, which lengthens its factors' live ranges. These bound
// the number of products, and their distance from that sum in instructions.
constexpr size_t kMaxProducts = 8;
constexpr uint32_t kMaxProductDistance = 96;
/// About this many constants arrive in a thread's registers. Any other takes an instruction to
/// load.
constexpr size_t kMaxFreeConstants = 16;

class Fusion {
 public:
  explicit Fusion(Shader& shader) : shader_(shader) {}

  void run() {
    for (Value value = function_.last(); value;) {
      const Value before = function_.previous(value);
      b_.stand_in_for(value);
      if (has(function_.op(value), kPure) && !function_.has_uses(value)) {
        function_.erase(value);
      } else if (const Value fused = fuse(value)) {
        function_.replace(value, fused);
      }
      value = before;
    }
  }

 private:
  Value fuse(Value value) {
    switch (function_.op(value)) {
      case Op::FAdd: return fuse_multiply_add(value);
      case Op::Or: return rejoin_words(value);
      case Op::Pack: return repacked_whole(function_, value);
      default: return {};
    }
  }

  bool is_inexact(Value value, Op op) const {
    return function_.op(value) == op && !function_[value].has_flag(kExact);
  }

  /// Whether every use of a product, directly or through one negation, is a fusable addition in
  /// `loop`.
  bool feeds_only_sums(Value value, Value loop, bool through_negation) const {
    constexpr uint32_t kMaxUses = 8;
    uint32_t count = 0;
    for (Use use : function_.uses(value)) {
      if (++count > kMaxUses) return false;
      const bool negates = through_negation && function_.op(use.user) == Op::FNeg;
      if (negates && feeds_only_sums(use.user, loop, false)) continue;

      if (!is_inexact(use.user, Op::FAdd) || structure_.loop_of(use.user) != loop) return false;
    }
    return true;
  }

  /// The product that is `term` or its negation, if it should be fused into a sum.
  Value fusable_product(Value term) const {
    const Value negated = match(function_, term, Op::FNeg);
    const Value product = negated ? negated : term;
    const bool is_fusable = is_inexact(product, Op::FMul) &&
                            feeds_only_sums(product, structure_.loop_of(product), true);
    return is_fusable ? product : Value{};
  }

  /// Builds `term + addend`, where `term` is a product or a negated product.
  Value multiply_add(Value term, Value addend) {
    const Value negated = match(function_, term, Op::FNeg);
    const Value product = negated ? negated : term;
    const Value factor = function_.operand(product, 1);
    return b_(Op::FFma, function_.operand(product, 0), negated ? b_(Op::FNeg, factor) : factor,
              addend);
  }

  /// If `value` is a small tree of single-use additions of fusable products, close to `sum`,
  /// appends those products to `terms_` and returns true.
  bool collect_products(Value value, Value sum, uint32_t depth) {
    if (structure_.position(sum) - structure_.position(value) > kMaxProductDistance) return false;
    if (fusable_product(value)) {
      terms_.push_back(value);
      return terms_.size() <= kMaxProducts;
    }
    return depth < kMaxProducts && is_inexact(value, Op::FAdd) && function_.has_one_use(value) &&
           structure_.loop_of(value) == structure_.loop_of(sum) &&
           collect_products(function_.operand(value, 0), sum, depth + 1) &&
           collect_products(function_.operand(value, 1), sum, depth + 1);
  }

  /// Whether the constant is among the first few that are asked for.
  bool is_free(Value constant) {
    if (std::ranges::count(free_constants_, constant) != 0) return true;
    if (free_constants_.size() == kMaxFreeConstants) return false;
    free_constants_.push_back(constant);
    return true;
  }

  Value fuse_multiply_add(Value sum) {
    if (!is_inexact(sum, Op::FAdd)) return {};
    const std::array terms{function_.operand(sum, 0), function_.operand(sum, 1)};
    const Value first = fusable_product(terms[0]);
    const Value second = fusable_product(terms[1]);
    if (!first && !second) return fuse_dot_product(sum, terms);
    // A multiply-add takes no immediates. Outside a loop, loading two costs more than fusing saves.
    if (function_.is_constant(terms[1]) && function_.is_constant(function_.operand(first, 1)) &&
        !structure_.loop_of(sum) && !(is_free(terms[1]) && is_free(function_.operand(first, 1)))) {
      return {};
    }
    const size_t side = second && (!first || function_.has_one_use(second)) ? 1 : 0;
    return multiply_add(terms[side], terms[1 - side]);
  }

  /// e + (a * b + c * d) = (e + a * b) + c * d, which is two multiply-adds and no multiplication.
  Value fuse_dot_product(Value sum, const std::array<Value, 2>& terms) {
    if ((shader_.preserve_signed_zero_inf_nan & size_in_bytes(function_.type(sum))) != 0) return {};
    for (size_t side : {1, 0}) {
      terms_.clear();
      if (!collect_products(terms[side], sum, 0)) continue;
      Value total = terms[1 - side];
      for (Value term : terms_) total = multiply_add(term, total);
      return total;
    }
    return {};
  }

  /// Folds `low | high << 16` where the two are the words of one dword, as combine_accesses leaves
  /// them.
  Value rejoin_words(Value value) const {
    if (function_.type(value) != Type::B32) return {};
    const auto whole_of_word = [&](Value extended, uint32_t index) {
      const Value word = match(function_, extended, Op::ZeroExtend);
      return function_.type(word) == Type::B16 ? whole_of(function_, word, index) : Value{};
    };
    for (uint32_t side = 0; side < 2; ++side) {
      const WithConstant high =
          match_with_constant(function_, function_.operand(value, side), Op::Shl);
      const Value whole = whole_of_word(function_.operand(value, 1 - side), 0);
      if (high.constant == 16 && function_.type(whole) == Type::B32 &&
          whole_of_word(high.x, 1) == whole) {
        return whole;
      }
    }
    return {};
  }

  Shader& shader_;
  Function& function_ = shader_.function;
  const Structure structure_{function_};
  Builder b_{function_};
  std::vector<Value> terms_;
  std::vector<Value> free_constants_;
};

}  // namespace

void fuse_operations(Shader& shader, const Target& /*target*/) {
  Fusion(shader).run();
  factor_products(shader);
}

}  // namespace genvk::ir
