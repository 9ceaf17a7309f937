#pragma once

#include <bit>
#include <cstdint>

#include "gen_ir/passes.h"

namespace genvk::ir {

/// What is known of a value, read as unsigned, in every active lane.
struct Range {
  uint64_t min = 0;
  uint64_t max = ~uint64_t{0};
  /// The bits that may be set.
  uint64_t bits = ~uint64_t{0};

  uint32_t trailing_zeros() const { return std::countr_zero(bits); }
};

/// Bounds and known bits of integers. A value that was never updated may be anything.
class Ranges {
 public:
  Ranges(const Shader& shader, const Target& target);

  /// Works out the range of a value from those of its operands.
  void update(Value value);
  Ranges& update_all();

  Range operator[](Value value) const {
    const Instruction& instruction = function_[value];
    const uint64_t bits = instruction.immediate;
    if (instruction.op == Op::Constant) return {bits, bits, bits};
    const Range range = ranges_.get(value);
    return {range.min, range.max & all_ones(instruction.type),
            range.bits & all_ones(instruction.type)};
  }
  bool is_non_negative(Value value) const {
    return (*this)[value].max < sign_bit(function_.type(value));
  }

 private:
  Range of_arithmetic(Value value) const;
  Range of_phi(Value phi) const;
  Range of_counter(Value phi) const;
  Range of_other(Value value) const;

  const Function& function_;
  const Interface& interface_;
  const Target& target_;
  ValueMap<Range> ranges_;
};

}  // namespace genvk::ir
