// The Builder, and the folding that needs no knowledge of the shader or the GPU.

#include "gen_ir/core/builder.h"

#include <array>

#include "gen_ir/core/evaluate.h"

namespace genvk::ir {

namespace {

/// Folds `x op constant` where the result is `x` or the constant. `bits` is the constant's value.
Value fold_identity(Op op, Type type, Value x, Value constant, uint64_t bits) {
  switch (op) {
    case Op::IAdd:
    case Op::ISub:
    case Op::Xor:
    case Op::Shl:
    case Op::UShr:
    case Op::SShr: return bits == 0 ? x : Value{};
    case Op::IMul: return bits == 0 ? constant : bits == 1 ? x : Value{};
    case Op::UDiv:
    case Op::SDiv: return bits == 1 ? x : Value{};
    case Op::UMulHigh:
    case Op::SMulHigh: return bits == 0 ? constant : Value{};
    case Op::And:
    case Op::UMin: return bits == 0 ? constant : bits == all_ones(type) ? x : Value{};
    case Op::Or:
    case Op::UMax: return bits == 0 ? x : bits == all_ones(type) ? constant : Value{};
    default: return Value{};
  }
}

Value fold_select(const Function& function, Value condition, Value if_true, Value if_false) {
  if (const auto known = function.as_constant(condition)) return *known != 0 ? if_true : if_false;
  if (if_true == if_false || function.op(if_false) == Op::Undef) return if_true;
  if (function.op(if_true) == Op::Undef) return if_false;
  return {};
}

}  // namespace

Value fold(Function& function, const Instruction& instruction, std::span<const Value> operands) {
  const Op op = instruction.op;
  const Type type = instruction.type;
  if (!is_foldable(op)) return {};
  if (op == Op::Select) return fold_select(function, operands[0], operands[1], operands[2]);
  const bool resizes = resizes_integer(op) || op == Op::FToF || is_packing(op);
  if (resizes && function.type(operands[0]) == type) return operands[0];

  const Value last = operands.back();
  if (!function.is_constant(last)) return {};
  // Of the float operations, only FNeg and FAbs give the same result under all float controls, and
  // not for a denormal.
  const bool changes_sign = op == Op::FNeg || op == Op::FAbs;
  if (has(op, kFloat) && (!changes_sign || is_denormal(type, function[last].immediate))) return {};
  if (const auto bits = evaluate(function, instruction, operands)) {
    return function.constant(type, *bits);
  }
  return fold_identity(op, type, operands[0], last, function[last].immediate);
}

Value Builder::real(Type type, double value) { return constant(type, float_bits(type, value)); }

Value Builder::operator()(Op op, Value a, Value b, Value c) {
  const Type type = info(op).signature == Signature::Compare
                        ? Type::Bool
                        : function_.type(op == Op::Select ? b : a);
  const std::array operands{a, b, c};
  return emit({.op = op, .type = type}, std::span(operands).first(c ? 3 : b ? 2 : 1));
}

Value Builder::emit(Op op, Type type, std::initializer_list<Value> operands, uint64_t immediate) {
  return emit({.op = op, .type = type, .immediate = immediate},
              {operands.begin(), operands.size()});
}

Value Builder::emit(Instruction instruction, std::span<const Value> operands) {
  std::array<Value, 2> swapped;
  if (operands.size() == 2 && has(instruction.op, kCommutative) &&
      function_.is_constant(operands[0])) {
    swapped = {operands[1], operands[0]};
    operands = swapped;
  }
  if (const Value folded = fold(function_, instruction, operands)) return folded;
  instruction.flags |= flags_;
  if (instruction.line == 0) instruction.line = line_;
  return function_.insert(position_, instruction, operands);
}

Value Builder::unpack(Type type, Value whole, uint32_t index) {
  if (function_.op(whole) == Op::Undef) return function_.undef(type);
  if (function_.op(whole) == Op::Pack && function_.type(function_.operand(whole, 0)) == type) {
    return function_.operand(whole, index);
  }
  return emit(Op::Unpack, type, {whole}, index);
}

Value Builder::resize(Type type, Value value, bool is_signed) {
  const Op extend = is_signed ? Op::SignExtend : Op::ZeroExtend;
  return emit(type < function_.type(value) ? Op::Truncate : extend, type, {value});
}

void Builder::end_if_without_else() {
  for (Op marker : {Op::Else, Op::EndIf}) emit(marker, Type::Void);
}

void Builder::end_loop_if(Value condition) {
  emit(Op::BreakIf, Type::Void, {condition});
  emit(Op::EndLoop, Type::Void);
}

}  // namespace genvk::ir
