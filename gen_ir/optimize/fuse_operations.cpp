// Forms what the hardware does in one instruction: a multiply-add, and an operation on a byte or a
// word of a dword, which a region picks out for free.

#include <bit>

#include "gen_ir/analysis/structure.h"
#include "gen_ir/optimize/edits.h"
#include "gen_ir/passes.h"

namespace genvk::ir {

namespace {

/// `count` bits of `source`, from bit `offset`.
struct Field {
  Value source;
  uint32_t offset = 0;
  uint32_t count = 0;
};

class Fusion {
 public:
  explicit Fusion(Function& function) : function_(function), structure_(function), b_(function) {}

  void run() {
    // Backwards, so that a mask is seen before the shift that it takes in.
    for (Value value = function_.last(); value;) {
      const Value before = function_.previous(value);
      b_.stand_in_for(value);
      if (const Value fused = function_.has_uses(value) ? fuse(value) : Value{}) {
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
      default: return {};
    }
  }

  /// Whether a product goes away once all the sums that use it are fused.
  bool feeds_only_sums(Value value, bool through_negation) const {
    constexpr uint32_t kMostUses = 8;
    uint32_t count = 0;
    for (Use use : function_.uses(value)) {
      const Op op = function_.op(use.user);
      if (++count > kMostUses) return false;
      if (op == Op::FNeg && through_negation && feeds_only_sums(use.user, false)) continue;
      if (op != Op::FAdd || (function_[use.user].flags & kExact) != 0) return false;
    }
    return true;
  }

  /// The product that is `term` or its negation, if it should be fused into `sum`.
  Value fusable_product(Value term, Value sum) const {
    const Value negated = match(function_, term, Op::FNeg);
    const Value product = negated ? negated : term;
    if (function_.op(product) != Op::FMul || (function_[product].flags & kExact) != 0) return {};
    if (structure_.loop_of(product) != structure_.loop_of(sum)) return {};
    // A multiply-add takes no immediates, and loading two of them costs more than it saves.
    const bool has_two_constants = function_.is_constant(function_.operand(product, 1)) &&
                                   function_.is_constant(function_.operand(sum, 1));
    if (has_two_constants && !structure_.loop_of(sum)) return {};
    return feeds_only_sums(product, true) ? product : Value{};
  }

  Value fuse_multiply_add(Value sum) {
    if ((function_[sum].flags & kExact) != 0) return {};
    const Value first = fusable_product(function_.operand(sum, 0), sum);
    const Value second = fusable_product(function_.operand(sum, 1), sum);
    if (!first && !second) return {};
    const bool takes_second = second && (!first || function_.has_one_use(second));
    const Value product = takes_second ? second : first;
    Value factor = function_.operand(product, 1);
    if (function_.operand(sum, takes_second ? 1 : 0) != product) factor = b_(Op::FNeg, factor);
    return b_(Op::FFma, function_.operand(product, 0), factor,
              function_.operand(sum, takes_second ? 0 : 1));
  }

  Value part(Op extend, Value source, uint32_t offset, uint32_t count) {
    const Value narrow = b_.unpack(count == 8 ? Type::B8 : Type::B16, source, offset / count);
    return b_.emit(extend, Type::B32, {narrow});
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

  Function& function_;
  const Structure structure_;
  Builder b_;
};

}  // namespace

void fuse_operations(Shader& shader, const Target& /*target*/) { Fusion(shader.function).run(); }

}  // namespace genvk::ir
