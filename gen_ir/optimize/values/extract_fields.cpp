// Reads bit fields with the fewest instructions. A byte or a word of a register costs nothing,
// since most instructions can read it in place, as a register region. So (x >> 8) & 0xff becomes
// zero_extend(unpack.b8 x [1]), and a field at either end of a byte or a word needs only one mask
// or one shift.
//
// Fields that have the same place in several bytes of one value share a mask (SIMD within a
// register). The four high nibbles of x are the bytes of (x >> 4) & 0x0f0f0f0f.
//
// A first walk describes each value that shifts, masks and conversions derive from another as a
// Field of the original. A second counts the fields that could share a mask. A third rebuilds from
// the original each field that is used for anything but further fields. The steps between are left
// to dead-code removal.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "gen_ir/core/edits.h"
#include "gen_ir/optimize/passes.h"

namespace genvk::ir {

namespace {

/// The bits of `source` from `offset` to `offset + count`, extended to the size of some value.
struct Field {
  Value source;
  uint32_t offset = 0;
  uint32_t count = 0;
  bool is_signed = false;

  bool is_whole_part() const { return (count == 8 || count == 16) && offset % count == 0; }
  bool lies_in_part(uint32_t size) const { return offset % size + count <= size; }
  /// Whether it lies at the bottom or at the top of a part of `size` bits.
  bool ends_part(uint32_t size) const {
    return lies_in_part(size) && (offset % size == 0 || (offset + count) % size == 0);
  }
};

/// The fields of one block that have the same source, and the same place within a byte.
struct Group {
  uint32_t members = 0;
  /// The value whose bytes are those fields, once it is built.
  Value bytes;
};

class FieldExtraction {
 public:
  explicit FieldExtraction(Function& function) : function_(function) {}

  void run() {
    std::vector<Value> derived;
    uint32_t block = 0;
    for (Value value : function_) {
      block += has(function_.op(value), kMarker) ? 1 : 0;
      const Field field = derive(value);
      if (!field.source) continue;
      facts_[value] = {field, block};
      derived.push_back(value);
    }
    for (Value value : derived) facts_[value].is_used = has_other_use(value);
    std::erase_if(derived, [&](Value value) { return !should_rebuild(value); });
    for (Value value : derived) {
      if (Group* group = group_of(value)) ++group->members;
    }
    // A source may be a field too, and must not be replaced before the fields that name it.
    std::vector<Value> rebuilt;
    for (Value value : derived) rebuilt.push_back(rebuild(value));
    for (size_t i = derived.size(); i-- > 0;) function_.replace(derived[i], rebuilt[i]);
  }

 private:
  struct Facts {
    /// Its source is null if the value is no field of another.
    Field field;
    uint32_t block = 0;
    /// Whether the value is a field that is needed for its own sake.
    bool is_used = false;
  };

  uint32_t bits_of(Value value) const { return size_in_bits(function_.type(value)); }

  /// `count` bits of `x`, as a field of the value that `x` is itself a field of, if possible.
  Field slice(Value x, uint32_t offset, uint32_t count, bool is_signed) const {
    if (function_.is_literal(x)) return {};
    const Field whole = facts_.get(x).field;
    if (whole.source && offset + count <= whole.count)
      return {whole.source, whole.offset + offset, count, is_signed};
    // The slice ends in bits that extend the field.
    if (whole.source && offset < whole.count && (is_signed || !whole.is_signed))
      return {whole.source, whole.offset + offset, whole.count - offset, whole.is_signed};
    return {x, offset, count, is_signed};
  }

  Field derive_from_shift(Value x, uint32_t shift, bool is_signed) const {
    const uint32_t count = bits_of(x) - shift;
    if (const WithConstant left = match_with_constant(function_, x, Op::Shl);
        left && left.constant <= shift) {
      return slice(left.x, shift - static_cast<uint32_t>(left.constant), count, is_signed);
    }
    const WithConstant mask = match_with_constant(function_, x, Op::And);
    const uint64_t kept = mask.constant >> shift;
    if (!is_signed && kept != 0 && std::has_single_bit(kept + 1))
      return slice(mask.x, shift, std::bit_width(kept), false);
    return slice(x, shift, count, is_signed);
  }

  Field derive(Value value) const {
    const Op op = function_.op(value);
    const Type type = function_.type(value);
    const bool has_constant = op == Op::And || op == Op::UShr || op == Op::SShr;
    if (!has_constant && !resizes_integer(op) && op != Op::Unpack) return {};
    const Value x = function_.operand(value, 0);
    if (!holds_integer(type) || type == Type::B64 || function_.type(x) == Type::B64) return {};
    const uint32_t bits = size_in_bits(type);
    if (op == Op::Truncate || op == Op::Unpack)
      return slice(x, static_cast<uint32_t>(function_[value].immediate) * bits, bits, true);
    if (!has_constant) return slice(x, 0, bits_of(x), op == Op::SignExtend);

    const uint64_t constant = function_.as_constant(function_.operand(value, 1)).value_or(0);
    if (constant == 0) return {};
    if (op == Op::And) {
      const bool is_low_mask = std::has_single_bit(constant + 1) && constant != all_ones(type);
      return is_low_mask ? slice(x, 0, std::bit_width(constant), false) : Field{};
    }
    if (constant >= bits) return {};
    return derive_from_shift(x, static_cast<uint32_t>(constant), op == Op::SShr);
  }

  /// A signed field that is no whole part takes two shifts at best, and stays as it is written.
  bool can_rebuild(Value value) const {
    const Field field = facts_.get(value).field;
    return field.source && (field.is_whole_part() || !field.is_signed);
  }

  bool has_other_use(Value value) const {
    for (Use use : function_.uses(value)) {
      if (!can_rebuild(use.user) || facts_.get(use.user).field.source == value) return true;
    }
    return false;
  }

  bool should_rebuild(Value value) const {
    const Facts facts = facts_.get(value);
    if (!facts.is_used || !can_rebuild(value)) return false;
    const Op op = function_.op(value);
    const Value operand = function_.operand(value, 0);
    if (operand == facts.field.source && (converts(op) || op == Op::Unpack)) return false;
    // One step from a field that is computed anyway is as good as one from the source.
    return facts.field.is_whole_part() || !facts_.get(operand).is_used;
  }

  Group* group_of(Value value) {
    const Facts facts = facts_.get(value);
    const Field& field = facts.field;
    if (field.count >= 8 || !field.lies_in_part(8)) return nullptr;
    return &groups_[uint64_t{field.source.index} << 32 | facts.block << 6 | field.offset % 8 << 3 |
                    field.count];
  }

  Value part_with(const Field& field, Value whole, uint32_t size) {
    const Type type = size == 8 ? Type::B8 : size == 16 ? Type::B16 : Type::B32;
    return b_.unpack(type, whole, field.offset / size);
  }

  /// Shifts the field's bits in `x` down by `shift`, and keeps the bits of `mask`.
  Value shift_and_mask(Value x, uint32_t shift, uint64_t mask) {
    const Value shifted = b_(Op::UShr, x, b_.u32(shift));
    const Type type = function_.type(x);
    return mask == all_ones(type) >> shift ? shifted
                                           : b_(Op::And, shifted, b_.constant(type, mask));
  }

  Value rebuild(Value value) {
    b_.stand_in_for(value);
    const Type type = function_.type(value);
    const Field field = facts_.get(value).field;
    if (field.is_whole_part())
      return b_.resize(type, part_with(field, field.source, field.count), field.is_signed);

    const uint64_t mask = (uint64_t{1} << field.count) - 1;
    const uint32_t cost_of_each = field.ends_part(8) ? 1 : 2;
    const uint32_t cost_of_shared = field.offset % 8 == 0 ? 1 : 2;
    if (Group* group = group_of(value); group && group->members * cost_of_each > cost_of_shared) {
      const uint64_t masks = mask * 0x01010101 & all_ones(function_.type(field.source));
      if (!group->bytes) group->bytes = shift_and_mask(field.source, field.offset % 8, masks);
      return b_.resize(type, part_with(field, group->bytes, 8));
    }

    for (const uint32_t size : {bits_of(field.source), 8U, 16U}) {
      if (size > bits_of(field.source) || !field.ends_part(size)) continue;
      // Only instructions on dwords read a narrower operand in place.
      Value part = part_with(field, field.source, size);
      if (function_.type(part) < type) part = b_.resize(Type::B32, part);
      const uint32_t shift = field.offset % size;
      return b_.resize(
          type, shift == 0 ? shift_and_mask(part, 0, mask) : b_(Op::UShr, part, b_.u32(shift)));
    }
    return b_.resize(type, shift_and_mask(field.source, field.offset, mask));
  }

  Function& function_;
  Builder b_{function_};
  ValueMap<Facts> facts_{function_};
  std::unordered_map<uint64_t, Group> groups_;
};

}  // namespace

void extract_fields(Shader& shader, const Target& /*target*/) {
  FieldExtraction(shader.function).run();
}

}  // namespace genvk::ir
