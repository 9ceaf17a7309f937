// Computes 64-bit integers in 32 bits across phis and shared subexpressions. OpenCL kernels and
// pointer arithmetic use 64 bits for numbers that need no more than 32, and a 64-bit operation
// costs two to six times as much. `simplify` narrows what it can decide from one instruction.
//
// This is a demanded-bits analysis with two classes: the low dword, or all bits. It concerns the
// operations of low_dwords.h. Every other user, except one that reads only a low part, demands all
// bits of its operands. A worklist passes that demand backwards, and stops at each value whose
// range fits a dword, since an extension gives its other bits. What the demand never reaches is
// rebuilt in 32 bits.
//
//   i = phi 0, next;  load(truncate(i << 2));  next = i + stride
//
// Here nothing demands the high dword of i, so the phi, the shift and the sum all become narrow.

#include <vector>

#include "gen_ir/core/edits.h"
#include "gen_ir/lowering/expand/dwords.h"
#include "gen_ir/optimize/passes.h"
#include "gen_ir/optimize/values/low_dwords.h"

namespace genvk::ir {

namespace {

class Narrowing {
 public:
  Narrowing(Shader& shader, const Target& target)
      : function_(shader.function), ranges_(shader, target) {}

  /// Returns whether anything was narrowed.
  bool run() {
    // The second pass knows the ranges of loop bounds, of steps and of what flows along back edges.
    ranges_.update_all();
    ranges_.update_all();
    propagate_demand();
    const std::vector<Value> narrow = find_all(function_, [&](Value value) {
      return has_dword_form(function_, ranges_, value) && stays_wide_.get(value) == 0;
    });
    for (Value value : narrow) {
      b_.stand_in_for(value);
      const bool is_phi = function_.op(value) == Op::Phi;
      const Value low = is_phi ? build_narrow_phi(value) : build_on_low_dwords(b_, value);
      function_.replace(value, b_.resize(Type::B64, low, !ranges_[value].fits(Type::B32)));
    }
    return !narrow.empty();
  }

 private:
  bool reads_only_low_dword(Value user) const {
    const Instruction& instruction = function_[user];
    return instruction.op == Op::Truncate ||
           (instruction.op == Op::Unpack &&
            instruction.immediate * size_in_bits(instruction.type) < 32);
  }

  void demand_operands(Value user) {
    for (Value operand : function_.operands(user)) {
      if (!has_dword_form(function_, ranges_, operand) || stays_wide_.get(operand) != 0) continue;
      if (ranges_[operand].fits(Type::B32) || ranges_.as_signed(operand).fits(Type::B32)) continue;
      stays_wide_[operand] = 1;
      worklist_.push_back(operand);
    }
  }

  void propagate_demand() {
    for (Value value : function_) {
      if (!has_dword_form(function_, ranges_, value) && !reads_only_low_dword(value))
        demand_operands(value);
    }
    while (!worklist_.empty()) {
      const Value value = worklist_.back();
      worklist_.pop_back();
      demand_operands(value);
    }
  }

  /// Leaves the builder after the phis.
  Value build_narrow_phi(Value phi) {
    std::vector<Value> operands(function_.operands(phi).size());
    for (uint32_t i = 0; i < operands.size(); ++i) {
      const Value operand = function_.operand(phi, i);
      build_after(b_, operand);
      operands[i] = function_.op(operand) == Op::Undef ? function_.undef(Type::B32)
                                                       : b_.resize(Type::B32, operand);
    }
    build_after(b_, phi);
    return function_.insert(phi, {.op = Op::Phi, .type = Type::B32}, operands);
  }

  Function& function_;
  Ranges ranges_;
  Builder b_{function_};
  ValueMap<uint8_t> stays_wide_{function_};
  std::vector<Value> worklist_;
};

bool computes_wide_integers(const Function& function) {
  for (Value value : function) {
    const Op op = function.op(value);
    if (function.type(value) == Type::B64 && (is_integer_arithmetic(op) || resizes_integer(op)))
      return true;
  }
  return false;
}

}  // namespace

void narrow_integers(Shader& shader, const Target& target) {
  // `simplify` cancels the extensions against the truncations, and narrows their other users.
  if (computes_wide_integers(shader.function) && Narrowing(shader, target).run())
    simplify(shader, target);
}

}  // namespace genvk::ir
