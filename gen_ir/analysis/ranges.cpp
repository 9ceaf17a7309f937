// Value range analysis: an unsigned interval and a mask of possibly set bits for each integer, and
// a signed interval for one that may be negative.
//
// It is one forward pass of interval arithmetic, with no iteration to a fixed point. An operand
// that has not been visited, such as the back-edge operand of a phi, counts as unknown, so every
// range is safe at all times. Only simple induction variables get a better answer than that. A
// second pass sees what the first one found, and so can only tighten the ranges.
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

/// The type of the second operand of integer arithmetic on `type`.
Type second_type(Op op, Type type) { return is_shift(op) ? Type::B32 : type; }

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

/// The part of `type` that starts at bit `offset`.
Range part_of(const Range& whole, Type type, uint32_t offset) {
  const Range rest{whole.min >> offset, whole.max >> offset, whole.bits >> offset};
  return rest.fits(type) ? rest : Range{.bits = rest.bits};
}

/// The least interval that holds these exact results, or everything if one overflows `type`.
SignedRange hull(Type type, __int128_t first, auto... others) {
  __int128_t min = first;
  __int128_t max = first;
  ((min = std::min<__int128_t>(min, others), max = std::max<__int128_t>(max, others)), ...);
  const __int128_t limit = sign_bit(type);
  if (min < -limit || max >= limit) return {};
  return {static_cast<int64_t>(min), static_cast<int64_t>(max)};
}

/// Bitwise logic keeps the leading bits that only repeat the sign in both operands.
SignedRange signed_logic(const SignedRange& a, const SignedRange& b) {
  const auto largest = static_cast<int64_t>(bits_up_to(std::max({a.max, b.max, ~a.min, ~b.min})));
  return {-largest - 1, largest};
}

/// Whether the operation can have signed bounds although its first operand has none.
bool may_bound_any_number(Op op) {
  return op == Op::SMin || op == Op::SMax || op == Op::SShr || op == Op::SDiv || op == Op::SRem ||
         op == Op::SignExtend || op == Op::Select;
}

/// A test at the top of a loop, which only values of a phi below `bound` pass.
struct HeaderTest {
  Value bound;
  bool is_signed = false;
  /// Whether `bound` itself passes too.
  bool is_inclusive = false;
};

/// Finds such a test in the first exit of the loop of `phi`. Without one, `bound` is null.
HeaderTest header_test(const Function& function, Value phi) {
  constexpr uint32_t kMaxDistance = 16;
  Value marker = phi;
  while (function.op(marker) == Op::Phi) marker = function.previous(marker);
  if (function.op(marker) != Op::Loop) return {};
  Value exit = function.after_phis(phi);
  for (uint32_t i = 0; i < kMaxDistance && !has(function.op(exit), kMarker); ++i)
    exit = function.next(exit);
  if (function.op(exit) != Op::BreakIf) return {};

  Value test = function.operand(exit, 0);
  const bool stays_if_true = function.op(test) == Op::Not;
  if (stays_if_true) test = function.operand(test, 0);
  const Op op = function.op(test);
  if (!compares_integers(op) || op == Op::IEq || op == Op::INe) return {};
  // The loop goes on while `phi < bound`, or while `bound >= phi`.
  const bool stays_if_less = (op == Op::SLt || op == Op::ULt) == stays_if_true;
  if (function.operand(test, stays_if_less ? 0 : 1) != phi) return {};
  return {function.operand(test, stays_if_less ? 1 : 0), op == Op::SLt || op == Op::SGe,
          !stays_if_less};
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
      ranges_(shader.function),
      signed_ranges_(shader.function) {}

void Ranges::update_all() {
  for (Value value : function_) update(value);
}

/// Many passes run this for every integer. Most of those are dword arithmetic, which gets an
/// inlined copy of its own, in which every mask is a constant.
[[gnu::flatten]] void Ranges::update_integer(Value value) {
  const Op op = function_.op(value);
  const Type type = function_.type(value);
  const bool is_binary = is_integer_arithmetic(op) && info(op).operand_count == 2;
  if (is_binary && type == Type::B32) return tighten(value, Type::B32, true);
  tighten(value, type, is_binary);
}

void Ranges::tighten(Value value, Type type, bool is_binary) {
  Range range = is_binary ? of_arithmetic(value, type) : of_other(value);
  // Most values that may be negative come from one of which nothing is known, so those leave early.
  const auto first_has_bounds = [&] {
    const auto operands = function_.operands(value);
    if (operands.empty()) return false;
    const Value first = operands[0];
    const Type first_type = is_binary ? type : function_.type(first);
    return function_.is_constant(first) ||
           as_unsigned(first, first_type).max < sign_bit(first_type) ||
           signed_ranges_.get(first).min != SignedRange{}.min;
  };
  if (std::min(range.max, range.bits) >= sign_bit(type) - 1 &&
      (may_bound_any_number(function_.op(value)) || first_has_bounds())) {
    const SignedRange number =
        is_binary ? signed_of_arithmetic(value, type) : signed_of_other(value);
    signed_ranges_[value] = number;
    if (number.min >= 0) range.max = std::min<uint64_t>(range.max, number.max);
  }
  Range& known = ranges_[value];
  range.max = std::min(range.max, known.max);
  range.bits &= bits_up_to(range.max) & all_ones(type);
  range.max = std::min(range.max, range.bits);
  known = range;
}

SignedRange Ranges::as_signed(Value value, Type type) const {
  const Range range = as_unsigned(value, type);
  if (range.max < sign_bit(type) || range.min >= sign_bit(type))
    return {sign_extend(type, range.min), sign_extend(type, range.max)};
  const SignedRange number = signed_ranges_.get(value);
  const auto largest = static_cast<int64_t>(sign_bit(type) - 1);
  return {std::max(number.min, -largest - 1), std::min(number.max, largest)};
}

SignedRange Ranges::signed_of_arithmetic(Value value, Type type) const {
  const SignedRange a = as_signed(function_.operand(value, 0), type);
  const SignedRange b =
      as_signed(function_.operand(value, 1), second_type(function_.op(value), type));
  const __int128_t low = a.min;
  const __int128_t high = a.max;
  const bool is_shift_count = b.min >= 0 && b.max < size_in_bits(type);
  switch (function_.op(value)) {
    case Op::IAdd: return hull(type, low + b.min, high + b.max);
    case Op::ISub: return hull(type, low - b.max, high - b.min);
    case Op::IMul: return hull(type, low * b.min, low * b.max, high * b.min, high * b.max);
    case Op::SMin: return {std::min(a.min, b.min), std::min(a.max, b.max)};
    case Op::SMax: return {std::max(a.min, b.min), std::max(a.max, b.max)};
    case Op::SRem: return b.min > 0 ? SignedRange{1 - b.max, b.max - 1} : SignedRange{};
    case Op::SDiv: return b.min > 0 ? hull(type, a.min / b.min, a.max / b.min, 0) : SignedRange{};
    case Op::And:
    case Op::Or:
    case Op::Xor: return signed_logic(a, b);
    case Op::Shl:
      return is_shift_count ? hull(type, low, high, low << b.max, high << b.max) : SignedRange{};
    case Op::SShr: {
      const int64_t least = is_shift_count ? b.min : 0;
      return hull(type, low >> least, high >> least, 0);
    }
    default: return {};
  }
}

SignedRange Ranges::signed_of_other(Value value) const {
  const Op op = function_.op(value);
  const Type type = function_.type(value);
  const auto operands = function_.operands(value);
  if (operands.empty()) return {};
  SignedRange last = as_signed(operands.back());
  const __int128_t low = last.min;
  const __int128_t high = last.max;
  switch (op) {
    case Op::INeg: return hull(type, -low, -high);
    case Op::Not: return hull(type, ~low, ~high);
    case Op::IAbs: return hull(type, 0, std::max(-low, high));
    case Op::SignExtend:
    case Op::Truncate: return hull(type, low, high);
    case Op::Select:
    case Op::Phi:
      for (Value operand : operands.subspan(op == Op::Select ? 1 : 0)) {
        const SignedRange other = as_signed(operand);
        last = {std::min(last.min, other.min), std::max(last.max, other.max)};
      }
      return last;
    default: return {};
  }
}

Range Ranges::of_arithmetic(Value value, Type type) const {
  const Op op = function_.op(value);
  const Range a = as_unsigned(function_.operand(value, 0), type);
  const Range b = as_unsigned(function_.operand(value, 1), second_type(op, type));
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

[[gnu::noinline]] Range Ranges::of_phi(Value phi) const {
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

/// The range of `phi(start, phi + step)`. It keeps the alignment that `start` and `step` share.
/// Every value but `start` has passed the loop's latch test, or is one step past a value that has
/// passed its header test.
Range Ranges::of_induction_variable(Value phi) const {
  const Type type = function_.type(phi);
  const Value next = function_.operand(phi, 1);
  const Range start = (*this)[function_.operand(phi, 0)];
  const Range step = (*this)[function_.operand(next, 1)];
  Range range{.bits = bits_from(std::countr_zero(start.bits | step.bits))};
  const Value latch = latch_test(function_, phi, next);
  const auto [bound, is_signed, is_inclusive] =
      latch ? HeaderTest{function_.operand(latch, 1), function_.op(latch) == Op::SGe}
            : header_test(function_, phi);
  if (!bound) return range;
  uint64_t passed = is_signed ? std::max<int64_t>(as_signed(bound).max, 0) : (*this)[bound].max;
  if (!is_inclusive && passed != 0) --passed;
  const uint64_t highest = std::max(start.max, passed);
  // Adding the step must not overflow into the negative numbers, which would pass a signed test.
  const uint64_t limit = is_signed ? sign_bit(type) - 1 : all_ones(type);
  const bool may_overflow = highest > limit || step.max > limit - highest;
  if (may_overflow && (is_signed || !latch)) return range;
  range.max = latch ? highest : std::max(start.max, passed + step.max);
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
    case Op::Truncate: return part_of(operand(0), instruction.type, 0);
    case Op::Unpack:
      return part_of(operand(0), instruction.type,
                     instruction.immediate * size_in_bits(instruction.type));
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
