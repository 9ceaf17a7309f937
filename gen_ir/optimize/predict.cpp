#include "gen_ir/optimize/predict.h"

#include <algorithm>
#include <cmath>

#include "gen_ir/evaluate.h"
#include "gen_ir/op_info.h"

namespace genvk::ir {

namespace {

/// Whether SPIR-V defines the result. Elsewhere it depends on the GPU and on the lowering.
bool is_defined_on_integers(Op op, Type type, std::span<const uint64_t> operands) {
  switch (op) {
    case Op::UDiv:
    case Op::URem: return operands[1] != 0;
    case Op::SDiv:
    case Op::SRem:
      return operands[1] != 0 && (operands[0] != sign_bit(type) || operands[1] != all_ones(type));
    case Op::Shl:
    case Op::UShr:
    case Op::SShr: return operands[1] < size_in_bits(type);
    case Op::UBitExtract:
    case Op::SBitExtract: return operands[1] + operands[2] <= size_in_bits(type);
    default: return true;
  }
}

/// How closely an operation's result is specified.
enum class Accuracy : uint8_t {
  /// It needs no rounding.
  Exact,
  /// It is rounded once, in the shader's rounding mode.
  Rounded,
  /// The math unit or an expansion gives it, within some bound.
  Approximate,
};

/// One float operation on known operands.
class FloatOperation {
 public:
  FloatOperation(const Instruction& instruction, Type source, std::span<const uint64_t> operands,
                 uint64_t result)
      : op_(instruction.op),
        type_(instruction.type),
        source_(source),
        operands_(operands),
        result_(result) {}

  std::optional<Prediction> predict(const Shader& shader) const {
    // A thread has one rounding mode for all sizes, and the host rounds to nearest.
    if (shader.round_toward_zero != 0 && accuracy() != Accuracy::Exact) return std::nullopt;
    // Unless the shader asks to keep denormals, the GPU's default decides. Conversions keep them.
    const bool keeps_denormals =
        op_ == Op::FToF || (shader.preserve_denormals & size_in_bytes(source_)) != 0;
    const bool has_denormal = has_number(is_denormal);
    // Selection would apply a sign change to the immediate itself, which flushes nothing.
    if (has_denormal && (op_ == Op::FNeg || op_ == Op::FAbs)) {
      const bool flushes = (shader.flush_denormals & size_in_bytes(source_)) != 0;
      return Prediction{flushes ? result_ & sign_bit(type_) : result_, false};
    }
    if ((has_denormal && !keeps_denormals) || leaves_integer_range()) return std::nullopt;
    // The GPU picks its own NaN, and its own zero from two of different signs.
    const bool is_unusual = has_denormal || has_number(is_nan) || chooses_between_zeros();
    return Prediction{result_, accuracy() != Accuracy::Approximate && !is_unusual};
  }

 private:
  static bool is_nan(Type type, uint64_t bits) { return std::isnan(float_value(type, bits)); }

  bool gives_integer() const { return op_ == Op::FToS || op_ == Op::FToU; }

  Accuracy accuracy() const {
    if (type_ == Type::Bool || gives_integer()) return Accuracy::Exact;
    switch (op_) {
      case Op::FNeg:
      case Op::FAbs:
      case Op::FSaturate:
      case Op::FMin:
      case Op::FMax:
      case Op::FFloor:
      case Op::FCeil:
      case Op::FTrunc:
      case Op::FRoundEven: return Accuracy::Exact;
      case Op::FAdd:
      case Op::FSub:
      case Op::FMul:
      case Op::SToF:
      case Op::UToF: return Accuracy::Rounded;
      case Op::FToF: return type_ > source_ ? Accuracy::Exact : Accuracy::Rounded;
      // That includes FFma, which rounds twice where halves are computed as floats.
      default: return Accuracy::Approximate;
    }
  }

  /// Whether any float among the operands and the result passes the test.
  bool has_number(bool (*test)(Type, uint64_t)) const {
    if (type_ != Type::Bool && !gives_integer() && test(type_, result_)) return true;
    if (op_ == Op::SToF || op_ == Op::UToF) return false;
    return std::ranges::any_of(operands_, [&](uint64_t bits) { return test(source_, bits); });
  }

  bool chooses_between_zeros() const {
    return (op_ == Op::FMin || op_ == Op::FMax) && operands_[0] != operands_[1] &&
           (operands_[0] | operands_[1]) == sign_bit(source_);
  }

  /// Only a conversion to a dword saturates as `evaluate` does. The other sizes are made from
  /// dwords, on some GPUs or on all.
  bool leaves_integer_range() const {
    if (!gives_integer() || type_ == Type::B32) return false;
    const double whole = std::trunc(float_value(source_, operands_[0]));
    const auto half_range = static_cast<double>(sign_bit(type_));
    const double lowest = op_ == Op::FToS ? -half_range : 0;
    return std::isnan(whole) || whole < lowest || whole >= lowest + 2 * half_range;
  }

  Op op_;
  Type type_;
  Type source_;
  std::span<const uint64_t> operands_;
  uint64_t result_;
};

}  // namespace

std::optional<Prediction> predict(const Shader& shader, const Instruction& instruction,
                                  Type operand_type, std::span<const uint64_t> operands) {
  const std::optional<uint64_t> bits = evaluate(instruction, operand_type, operands);
  if (!bits) return std::nullopt;
  if (has(instruction.op, kFloat)) {
    return FloatOperation(instruction, operand_type, operands, *bits).predict(shader);
  }
  return Prediction{*bits, is_defined_on_integers(instruction.op, operand_type, operands)};
}

}  // namespace genvk::ir
