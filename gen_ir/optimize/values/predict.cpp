// Evaluates an instruction on the host, and classifies the result in one of three ways:
//
// - Reproduced: every GPU gives the same bits. An example is 1.5 + 2.0.
// - Allowed: Vulkan permits this result, but the GPU may give another. Examples are 1.0 / 3.0, any
//   NaN, and an integer division by zero.
// - Unknown: the host's result may be wrong under the shader's float modes. An example is a product
//   of denormals that the GPU may flush.
//
// When in doubt, the weaker class is the safe one.

#include "gen_ir/optimize/values/predict.h"

#include <algorithm>
#include <cmath>

#include "gen_ir/core/evaluate.h"

namespace genvk::ir {

namespace {

/// Whether SPIR-V defines the result. An undefined one depends on the GPU and on the lowering.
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

bool is_nan(Type type, uint64_t bits) { return std::isnan(float_value(type, bits)); }

/// How closely an operation's result is specified.
enum class Accuracy : uint8_t {
  /// The result needs no rounding.
  Exact,
  /// The result is rounded once, in the shader's rounding mode.
  Rounded,
  /// The math unit or an expansion computes the result, within some error bound.
  Approximate,
};

/// One float operation, with its operands and the result that the host computed.
struct FloatOperation {
  Op op;
  Type type;
  Type source_type;
  std::span<const uint64_t> operands;
  uint64_t result;

  std::optional<Prediction> predict(const Shader& shader) const {
    // The host rounds to nearest. A thread has one rounding mode, so a request for any size counts.
    if (shader.round_toward_zero != 0 && accuracy() != Accuracy::Exact) return std::nullopt;
    // Unless the shader asks to keep denormals, the GPU's default decides. Conversions keep them.
    const bool keeps_denormals =
        op == Op::FToF || (shader.preserve_denormals & size_in_bytes(source_type)) != 0;
    const bool has_denormal = any_float(is_denormal);
    // The sign change of a denormal is folded here, with the flush. Left to instruction selection,
    // it would be applied to the immediate itself, which flushes nothing.
    if (has_denormal && (op == Op::FNeg || op == Op::FAbs)) {
      const bool flushes = (shader.flush_denormals & size_in_bytes(source_type)) != 0;
      return Prediction{flushes ? result & sign_bit(type) : result, false};
    }
    if ((has_denormal && !keeps_denormals) || leaves_integer_range()) return std::nullopt;
    // The GPU chooses its own NaN, and its own result for the minimum or maximum of 0 and -0.
    const bool may_differ = has_denormal || any_float(is_nan) || chooses_between_zeros();
    return Prediction{result, accuracy() != Accuracy::Approximate && !may_differ};
  }

  bool gives_integer() const { return op == Op::FToS || op == Op::FToU; }

  Accuracy accuracy() const {
    if (type == Type::Bool || gives_integer()) return Accuracy::Exact;
    switch (op) {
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
      case Op::FToF: return type > source_type ? Accuracy::Exact : Accuracy::Rounded;
      // This includes FFma, which rounds twice where halves are computed as floats.
      default: return Accuracy::Approximate;
    }
  }

  /// Whether any float among the operands and the result passes the test.
  bool any_float(bool (*test)(Type, uint64_t)) const {
    if (type != Type::Bool && !gives_integer() && test(type, result)) return true;
    if (op == Op::SToF || op == Op::UToF) return false;
    return std::ranges::any_of(operands, [&](uint64_t bits) { return test(source_type, bits); });
  }

  bool chooses_between_zeros() const {
    return (op == Op::FMin || op == Op::FMax) && operands[0] != operands[1] &&
           (operands[0] | operands[1]) == sign_bit(source_type);
  }

  /// Whether a conversion to an integer is out of range in a way that `evaluate` does not model.
  /// Only a conversion to B32 saturates as it does. The other sizes go through B32 on some or all
  /// GPUs.
  bool leaves_integer_range() const {
    if (!gives_integer() || type == Type::B32) return false;
    const double whole = std::trunc(float_value(source_type, operands[0]));
    const auto half_range = static_cast<double>(sign_bit(type));
    const double lowest = op == Op::FToS ? -half_range : 0;
    return std::isnan(whole) || whole < lowest || whole >= lowest + 2 * half_range;
  }
};

}  // namespace

std::optional<Prediction> predict(const Shader& shader, const Instruction& instruction,
                                  Type operand_type, std::span<const uint64_t> operands) {
  const std::optional<uint64_t> bits = evaluate(instruction, operand_type, operands);
  if (!bits) return std::nullopt;
  if (has(instruction.op, kFloat)) {
    return FloatOperation{instruction.op, instruction.type, operand_type, operands, *bits}.predict(
        shader);
  }
  return Prediction{*bits, is_defined_on_integers(instruction.op, operand_type, operands)};
}

}  // namespace genvk::ir
