// Value range analysis: an unsigned interval and a mask of possibly set bits for each integer.
//
// It is one forward pass of interval arithmetic, with no iteration to a fixed point. An operand
// that has not been visited, such as the back-edge operand of a phi, counts as unknown, so every
// range is safe at all times. Only simple induction variables get a better answer than that.
//
// With 64 invocations, `local_index` is in [0, 63]. Then `(local_index << 2) + 256` is in [256,
// 508], and only the bits 0x1fc may be set, so it is a multiple of 4.

#include "gen_ir/analysis/ranges.h"

#include <algorithm>

namespace genvk::ir {

namespace {

constexpr uint64_t kAll = ~uint64_t{0};

/// The mask of the bits that a number up to `max` may have.
uint64_t bits_up_to(uint64_t max) { return max == 0 ? 0 : kAll >> std::countl_zero(max); }
uint64_t bits_from(uint32_t lowest) { return lowest >= 64 ? 0 : kAll << lowest; }

Range union_of(const Range& a, const Range& b) {
  return {std::min(a.min, b.min), std::max(a.max, b.max), a.bits | b.bits};
}

/// If the sum may wrap, only its known bits survive. The same goes for `difference` and `product`.
Range sum(Type type, const Range& a, const Range& b) {
  const bool carries = (a.bits & b.bits) != 0;
  const uint64_t bits =
      carries ? bits_from(std::min(a.trailing_zeros(), b.trailing_zeros())) : a.bits | b.bits;
  if (a.max > all_ones(type) - b.max) return {.bits = bits};
  return {a.min + b.min, a.max + b.max, bits};
}

Range difference(const Range& a, const Range& b) {
  const uint64_t bits = bits_from(std::min(a.trailing_zeros(), b.trailing_zeros()));
  if (a.min < b.max) return {.bits = bits};
  return {a.min - b.max, a.max - b.min, bits};
}

Range product(Type type, const Range& a, const Range& b) {
  const bool is_shift = std::has_single_bit(b.bits);
  const uint64_t bits =
      is_shift ? a.bits * b.bits : bits_from(a.trailing_zeros() + b.trailing_zeros());
  if (__uint128_t{a.max} * b.max > all_ones(type)) return {.bits = bits};
  return {a.min * b.min, a.max * b.max, bits};
}

Range shifted(Op op, Type type, const Range& a, const Range& count) {
  const bool is_fixed = count.min == count.max && count.max < size_in_bits(type);
  if (op == Op::Shl) {
    if (!is_fixed) return {.bits = bits_from(a.trailing_zeros())};
    const uint64_t factor = uint64_t{1} << count.max;
    return product(type, a, {factor, factor, factor});
  }
  if (op == Op::SShr && a.max >= sign_bit(type)) return {};
  if (!is_fixed) return {.max = a.max};
  return {a.min >> count.max, a.max >> count.max, a.bits >> count.max};
}

/// Whether `phi` is in the header of the loop that the EndLoop `end` closes.
bool is_header_phi_of(const Function& function, Value phi, Value end) {
  uint32_t depth = 0;
  for (Value value = function.previous(end); value != phi; value = function.previous(value)) {
    if (function.op(value) == Op::EndLoop) ++depth;
    if (function.op(value) == Op::Loop && depth-- == 0) return false;
  }
  Value marker = phi;
  while (function.op(marker) == Op::Phi) marker = function.previous(marker);
  return depth == 0 && function.op(marker) == Op::Loop;
}

/// Finds a comparison `next >= bound` that leaves the loop of `phi` just before its back edge.
/// Returns null if there is none.
Value latch_test(const Function& function, Value phi, Value next) {
  for (Use use : function.uses(next)) {
    const Op op = function.op(use.user);
    if ((op != Op::UGe && op != Op::SGe) || use.index != 0) continue;
    for (Use exit : function.uses(use.user)) {
      const Value end = function.next(exit.user);
      if (function.op(exit.user) == Op::BreakIf && function.op(end) == Op::EndLoop &&
          is_header_phi_of(function, phi, end)) {
        return use.user;
      }
    }
  }
  return {};
}

}  // namespace

Ranges::Ranges(const Shader& shader, const Target& target)
    : function_(shader.function),
      interface_(shader.interface),
      target_(target),
      ranges_(shader.function) {}

void Ranges::update_all() {
  for (Value value : function_) update(value);
}

void Ranges::update(Value value) {
  const Instruction& instruction = function_[value];
  if (!holds_integer(instruction.type) || has(instruction.op, kFloat | kLoad)) return;
  const bool is_binary =
      is_integer_arithmetic(instruction.op) && info(instruction.op).operand_count == 2;
  Range range = is_binary ? of_arithmetic(value) : of_other(value);
  range.bits &= bits_up_to(range.max) & all_ones(instruction.type);
  range.max = std::min(range.max, range.bits);
  ranges_[value] = range;
}

Range Ranges::of_arithmetic(Value value) const {
  const Op op = function_.op(value);
  const Type type = function_.type(value);
  const Range a = (*this)[function_.operand(value, 0)];
  const Range b = (*this)[function_.operand(value, 1)];
  const bool non_negative = (a.max | b.max) < sign_bit(type);
  const Range lesser{std::min(a.min, b.min), std::min(a.max, b.max), a.bits | b.bits};
  const Range greater{std::max(a.min, b.min), std::max(a.max, b.max), a.bits | b.bits};
  switch (op) {
    case Op::IAdd: return sum(type, a, b);
    case Op::ISub: return difference(a, b);
    case Op::IMul: return product(type, a, b);
    case Op::UMin: return lesser;
    case Op::UMax: return greater;
    case Op::SMin: return non_negative ? lesser : Range{};
    case Op::SMax:
      if (non_negative) return greater;
      return lesser.max < sign_bit(type) ? Range{.max = sign_bit(type) - 1} : Range{};
    case Op::UMulHigh:
      return {.max = static_cast<uint64_t>(__uint128_t{a.max} * b.max >> size_in_bits(type))};
    case Op::UDiv: return b.min == 0 ? Range{} : Range{a.min / b.max, a.max / b.min};
    case Op::URem: return b.min == 0 ? Range{} : Range{.max = std::min(a.max, b.max - 1)};
    case Op::And: return {.max = lesser.max, .bits = a.bits & b.bits};
    case Op::Or: return {greater.min, sum(type, a, b).max, a.bits | b.bits};
    case Op::Xor: return {.bits = a.bits | b.bits};
    case Op::Shl:
    case Op::UShr:
    case Op::SShr: return shifted(op, type, a, b);
    default: return {};
  }
}

Range Ranges::of_phi(Value phi) const {
  const auto operands = function_.operands(phi);
  if (operands.empty()) return {};
  const Value last = operands.back();
  if (operands.size() == 2 && function_.op(last) == Op::IAdd && function_.operand(last, 0) == phi) {
    return of_induction_variable(phi);
  }
  Range range = (*this)[last];
  for (Value operand : operands) range = union_of(range, (*this)[operand]);
  return range;
}

/// The range of `phi(start, phi + step)`. It keeps the alignment that `start` and `step` share. If
/// the loop has a latch test, every value but `start` is below that test's bound.
Range Ranges::of_induction_variable(Value phi) const {
  const Value next = function_.operand(phi, 1);
  const Range start = (*this)[function_.operand(phi, 0)];
  const Range step = (*this)[function_.operand(next, 1)];
  Range range{.bits = bits_from(std::countr_zero(start.bits | step.bits))};
  const Value test = latch_test(function_, phi, next);
  if (!test) return range;
  const uint64_t sign = sign_bit(function_.type(phi));
  uint64_t bound = (*this)[function_.operand(test, 1)].max;
  const bool is_signed = function_.op(test) == Op::SGe;
  if (is_signed) bound = std::min(bound, sign - 1);
  const uint64_t highest = std::max(start.max, std::max<uint64_t>(bound, 1) - 1);
  // Adding the step must not overflow into the negative numbers, which would pass the test.
  if (is_signed && (highest >= sign || step.max >= sign - highest)) return range;
  range.max = highest;
  return range;
}

Range Ranges::of_other(Value value) const {
  const Instruction& instruction = function_[value];
  const auto operand = [&](uint32_t index) { return (*this)[function_.operand(value, index)]; };
  const uint32_t invocations = interface_.invocations();
  const uint32_t widest = target_.simd_width != 0 ? target_.simd_width : kMaxSimdWidth;
  const uint32_t narrowest = target_.simd_width != 0 ? target_.simd_width : kMinSimdWidth;
  switch (instruction.op) {
    case Op::Phi: return of_phi(value);
    case Op::Select: return union_of(operand(1), operand(2));
    case Op::ZeroExtend: return operand(0);
    case Op::SignExtend: return is_non_negative(function_.operand(value, 0)) ? operand(0) : Range{};
    case Op::Truncate:
      return operand(0).max <= all_ones(instruction.type) ? operand(0)
                                                          : Range{.bits = operand(0).bits};
    case Op::Unpack:
      return {.bits = operand(0).bits >> instruction.immediate * size_in_bits(instruction.type)};
    case Op::BitCount: return {.max = 64};
    case Op::LocalId: return {.max = interface_.local_size[instruction.immediate] - 1};
    case Op::LocalIndex: return {.max = invocations - 1};
    case Op::LaneId:
    case Op::FirstLane: return {.max = std::min(widest, invocations) - 1};
    case Op::SubgroupId: return {.max = (invocations - 1) / narrowest};
    case Op::NumSubgroups:
      return {(invocations - 1) / widest + 1, (invocations - 1) / narrowest + 1};
    case Op::SubgroupSize:
      if (target_.subgroup_size == 0) return {narrowest, widest};
      return {target_.subgroup_size, target_.subgroup_size};
    case Op::Ballot: return {.max = (uint64_t{1} << widest) - 1};
    default: return {};
  }
}

}  // namespace genvk::ir
