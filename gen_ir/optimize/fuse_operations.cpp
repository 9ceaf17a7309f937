// Forms what the hardware does in one instruction: a multiply-add, and an operation on a byte or a
// word of a dword, which a region picks out for free.

#include <array>
#include <bit>

#include "gen_ir/analysis/structure.h"
#include "gen_ir/op_info.h"
#include "gen_ir/optimize/edits.h"
#include "gen_ir/passes.h"

namespace genvk::ir {

namespace {

// A dot product is rebuilt where its sum is, so these bound how long its factors must live.
constexpr size_t kMostProducts = 8;
constexpr uint32_t kFarthestProduct = 96;

/// `count` bits of `source`, from bit `offset`.
struct Field {
  Value source;
  uint32_t offset = 0;
  uint32_t count = 0;
};

class Fusion {
 public:
  explicit Fusion(Shader& shader)
      : shader_(shader), function_(shader.function), structure_(function_), b_(function_) {}

  void run() {
    // Backwards, so that a mask is seen before the shift that it takes in.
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
      case Op::And:
      case Op::UShr: return fuse_unsigned_field(value);
      case Op::SShr: return fuse_signed_field(value);
      case Op::Or: return rejoin_words(value);
      case Op::Pack: return repacked_whole(function_, value);
      default: return {};
    }
  }

  bool is_inexact(Value value, Op op) const {
    return function_.op(value) == op && (function_[value].flags & kExact) == 0;
  }

  /// Whether a product goes away once all the sums that use it are fused.
  bool feeds_only_sums(Value value, Value loop, bool through_negation) const {
    constexpr uint32_t kMostUses = 8;
    uint32_t count = 0;
    for (Use use : function_.uses(value)) {
      if (++count > kMostUses) return false;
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

  Value multiply_add(Value term, Value addend) {
    const Value negated = match(function_, term, Op::FNeg);
    const Value product = negated ? negated : term;
    const Value factor = function_.operand(product, 1);
    return b_(Op::FFma, function_.operand(product, 0), negated ? b_(Op::FNeg, factor) : factor,
              addend);
  }

  /// Adds to `terms_` the products of a small dot product that only `sum`, close by, needs.
  bool collect_products(Value value, Value sum, uint32_t depth) {
    if (structure_.position(sum) - structure_.position(value) > kFarthestProduct) return false;
    if (fusable_product(value)) {
      terms_.push_back(value);
      return terms_.size() <= kMostProducts;
    }
    return depth < kMostProducts && is_inexact(value, Op::FAdd) && function_.has_one_use(value) &&
           structure_.loop_of(value) == structure_.loop_of(sum) &&
           collect_products(function_.operand(value, 0), sum, depth + 1) &&
           collect_products(function_.operand(value, 1), sum, depth + 1);
  }

  Value fuse_multiply_add(Value sum) {
    if (!is_inexact(sum, Op::FAdd)) return {};
    const std::array terms{function_.operand(sum, 0), function_.operand(sum, 1)};
    const Value first = fusable_product(terms[0]);
    const Value second = fusable_product(terms[1]);
    if (!first && !second) return fuse_dot_product(sum, terms);
    // A multiply-add takes no immediates, and loading two of them costs more than it saves.
    if (function_.is_constant(terms[1]) && function_.is_constant(function_.operand(first, 1)) &&
        !structure_.loop_of(sum)) {
      return {};
    }
    const size_t side = second && (!first || function_.has_one_use(second)) ? 1 : 0;
    return multiply_add(terms[side], terms[1 - side]);
  }

  /// e + (a * b + c * d) = (e + a * b) + c * d, which needs no lone multiplication.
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

  Value part(Op extend, Value source, uint32_t offset, uint32_t count) {
    const Value narrow = b_.unpack(count == 8 ? Type::B8 : Type::B16, source, offset / count);
    return b_.emit(extend, Type::B32, {narrow});
  }

  /// low | high << 16, where merged loads have made those the two words of one dword.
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

  Field match_field(Value value) const {
    if (const WithConstant shift = match_with_constant(function_, value, Op::UShr)) {
      if (shift.constant >= 32) return {};
      return {shift.x, static_cast<uint32_t>(shift.constant),
              static_cast<uint32_t>(32 - shift.constant)};
    }
    const WithConstant mask = match_with_constant(function_, value, Op::And);
    if (!mask || !std::has_single_bit(mask.constant + 1)) return {};
    const uint32_t count = std::bit_width(mask.constant);
    WithConstant shift = match_with_constant(function_, mask.x, Op::UShr);
    if (!shift) shift = match_with_constant(function_, mask.x, Op::SShr);
    if (!shift || shift.constant + count > 32) return {mask.x, 0, count};
    return {shift.x, static_cast<uint32_t>(shift.constant), count};
  }

  Value fuse_unsigned_field(Value value) {
    if (function_.type(value) != Type::B32) return {};
    const auto [source, offset, count] = match_field(value);
    if (!source || count == 0) return {};
    for (uint32_t size : {8U, 16U}) {
      if (count == size && offset % size == 0) return part(Op::ZeroExtend, source, offset, size);
    }
    // A field at either end of a byte or a word takes a mask or a shift, and not both.
    if (function_.op(value) == Op::UShr || offset == 0) return {};
    for (uint32_t size : {8U, 16U}) {
      if (offset % size + count > size) continue;
      const Op op = offset % size == 0 ? Op::And : Op::UShr;
      if (op == Op::UShr && (offset + count) % size != 0) continue;
      return b_(op, part(Op::ZeroExtend, source, offset, size),
                b_.u32(op == Op::And ? (1U << count) - 1 : offset % size));
    }
    return {};
  }

  Value fuse_signed_field(Value value) {
    const WithConstant right = match_with_constant(function_, value, Op::SShr);
    if (function_.type(value) != Type::B32 || (right.constant != 16 && right.constant != 24))
      return {};
    const auto count = static_cast<uint32_t>(32 - right.constant);
    const WithConstant left = match_with_constant(function_, right.x, Op::Shl);
    if (left && left.constant <= right.constant && left.constant % count == 0) {
      return part(Op::SignExtend, left.x, static_cast<uint32_t>(right.constant - left.constant),
                  count);
    }
    return part(Op::SignExtend, right.x, 32 - count, count);
  }

  const Shader& shader_;
  Function& function_;
  const Structure structure_;
  Builder b_;
  std::vector<Value> terms_;
};

}  // namespace

void fuse_operations(Shader& shader, const Target& /*target*/) { Fusion(shader).run(); }

}  // namespace genvk::ir
