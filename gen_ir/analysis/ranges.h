// Value range analysis and known bits, for integers.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#include "gen_ir/core/shader.h"
#include "gen_ir/core/target.h"

namespace genvk::ir {

/// What is known of a value in every active lane. The bounds are unsigned and inclusive.
struct Range {
  uint64_t min = 0;
  uint64_t max = ~uint64_t{0};
  /// A mask of the bits that may be set. All others are known to be zero.
  uint64_t bits = ~uint64_t{0};

  uint32_t trailing_zeros() const { return std::countr_zero(bits); }
  /// Whether the value is the zero extension of its low `type`.
  bool fits(Type type) const { return max <= all_ones(type); }
};

/// The inclusive bounds of a value that is read as a signed number.
struct SignedRange {
  int64_t min = std::numeric_limits<int64_t>::min();
  int64_t max = std::numeric_limits<int64_t>::max();

  /// Whether the value is the sign extension of its low `type`.
  bool fits(Type type) const {
    const auto largest = static_cast<int64_t>(sign_bit(type) - 1);
    return min >= -largest - 1 && max <= largest;
  }
};

/// The Range of each value. A value for which update() was never called may be anything.
class Ranges {
 public:
  Ranges(const Shader& shader, const Target& target);

  /// Tightens the range of a value by the current ranges of its operands.
  void update(Value value) {
    const Instruction& instruction = function_[value];
    if (holds_integer(instruction.type) && !has(instruction.op, kFloat | kLoad))
      update_integer(value);
  }
  void update_all();
  /// Records that `value` always equals `equal`, and so lies in its range.
  void inherit(Value value, Value equal) { ranges_[value] = ranges_.get(equal); }

  Range operator[](Value value) const { return as_unsigned(value, function_.type(value)); }
  SignedRange as_signed(Value value) const { return as_signed(value, function_.type(value)); }
  bool is_non_negative(Value value) const {
    return (*this)[value].max < sign_bit(function_.type(value));
  }

 private:
  // Each `type` is that of `value`. It is a parameter so that it can be a constant.
  Range as_unsigned(Value value, Type type) const {
    const Instruction& instruction = function_[value];
    const uint64_t bits = instruction.immediate;
    if (instruction.op == Op::Constant) return {bits, bits, bits};
    const Range range = ranges_.get(value);
    return {range.min, range.max & all_ones(type), range.bits & all_ones(type)};
  }
  SignedRange as_signed(Value value, Type type) const;
  void update_integer(Value value);
  void tighten(Value value, Type type, bool is_binary);
  Range of_arithmetic(Value value, Type type) const;
  Range of_phi(Value phi) const;
  Range of_induction_variable(Value phi) const;
  Range of_other(Value value) const;
  SignedRange signed_of_arithmetic(Value value, Type type) const;
  SignedRange signed_of_other(Value value) const;

  const Function& function_;
  const abi::Interface& interface_;
  const Target& target_;
  ValueMap<Range> ranges_;
  /// Computed only for the values whose Range includes the sign bit.
  ValueMap<SignedRange> signed_ranges_;
};

}  // namespace genvk::ir
