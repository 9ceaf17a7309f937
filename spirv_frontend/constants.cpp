// Constants and specialization constants.

#include <algorithm>

#include "gen_ir/evaluate.h"
#include "spirv_frontend/handlers.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;

/// No object starts here, so a null pointer differs from every other.
constexpr uint32_t kNullOffset = 0xfffffff0;

std::optional<uint64_t> specialization_of(const Context& context, const Instruction& instruction) {
  const Decorations& decorations = context.module.decorations(instruction.result);
  if (!decorations.has(spv::Decoration::SpecId)) return std::nullopt;
  const std::span<const Specialization> given = context.options.specializations;
  const auto found = std::ranges::find(given, decorations.spec_id, &Specialization::id);
  return found != given.end() ? std::optional(found->bits) : std::nullopt;
}

void define_boolean(Context& context, const Instruction& instruction, bool value) {
  context.define(instruction, context.builder.boolean(value));
}

void define_number(Context& context, const Instruction& instruction, std::optional<uint64_t> bits) {
  const Type& type = context.type(instruction.type);
  require(type.kind == Kind::Int || type.kind == Kind::Float, "its type is not a number");
  uint64_t literal = instruction[0];
  if (type.scalar == ir::Type::B64) literal |= uint64_t{instruction[1]} << 32;
  context.define(instruction, context.builder.constant(type.scalar, bits.value_or(literal)));
}

void define_null(Context& context, const Instruction& instruction) {
  const std::span<const Leaf> leaves = leaves_of(context, context.type(instruction.type), kPacked);
  context.define_each(instruction, [&](uint32_t i) {
    return context.builder.constant(leaves[i].type, leaves[i].is_pointer_offset ? kNullOffset : 0);
  });
}

/// Replaces the instructions that the builder left unfolded, in the function and in `results`.
void evaluate_function(ir::Function& function, std::span<Value> results) {
  while (const Value value = function.first()) {
    const ir::Type type = function.type(value);
    const auto bits = ir::evaluate(function, function[value], function.operands(value));
    const Value folded = bits ? function.constant(type, *bits) : function.undef(type);
    std::ranges::replace(results, value, folded);
    function.replace_uses(value, folded);
    function.erase(value);
  }
}

/// The operation is translated like any other, into the function that is still empty.
void define_operation(Context& context, const Instruction& instruction) {
  Instruction operation = instruction;
  operation.op = static_cast<spv::Op>(instruction[0]);
  operation.operands = instruction.from(1);
  const bool is_translated = translate_arithmetic(context, operation) ||
                             translate_composite(context, operation) ||
                             translate_conversion(context, operation);
  if (!is_translated) fail("{} cannot be evaluated as a constant", name_of(operation.op));
  if (!context.shader.function.first()) return;

  const Object object = context.object(instruction.result);
  require(object.type->number != Kind::Void, "its result is not a number");
  const std::span<Value> results = context.allocate(object.size());
  std::ranges::copy(object.scalars, results.begin());
  evaluate_function(context.shader.function, results);
  context.define(instruction, results);
}

}  // namespace

bool translate_constant(Context& context, const Instruction& in) {
  switch (in.op) {
    case OpConstantTrue:
    case OpConstantFalse: define_boolean(context, in, in.op == OpConstantTrue); return true;
    case OpSpecConstantTrue:
    case OpSpecConstantFalse:
      define_boolean(context, in,
                     specialization_of(context, in).value_or(in.op == OpSpecConstantTrue) != 0);
      return true;
    case OpConstant: define_number(context, in, std::nullopt); return true;
    case OpSpecConstant: define_number(context, in, specialization_of(context, in)); return true;
    case OpConstantComposite:
    case OpSpecConstantComposite:
      context.define(in, construct(context, context.type(in.type), in.operands));
      return true;
    case OpConstantNull: define_null(context, in); return true;
    case OpUndef: return translate_composite(context, in);
    case OpSpecConstantOp: define_operation(context, in); return true;
    default: return false;
  }
}

Scalars undefined_value(Context& context, const Type& type) {
  const std::span<const Leaf> leaves = leaves_of(context, type, kPacked);
  return context.generate(
      leaves.size(), [&](uint32_t i) { return context.shader.function.undef(leaves[i].type); });
}

}  // namespace genvk::spirv
