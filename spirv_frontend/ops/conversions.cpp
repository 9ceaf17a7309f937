// Conversions between numbers, and bitcasts.

#include "spirv_frontend/math/conversions.h"
#include "spirv_frontend/ops/handlers.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;

/// Defines each component of the result as `formula(source component, result's scalar type)`.
template <typename Formula>
void convert(Context& context, const Instruction& instruction, Kind from, Kind to,
             const Formula& formula) {
  const Type& type = context.type(instruction.type, to);
  const Object source = context.numbers(instruction[0], from, type.scalars);
  context.define_each(instruction,
                      [&](uint32_t i) -> Value { return formula(source[i], type.scalar); });
}

void convert_with(Context& context, const Instruction& instruction, Kind from, Kind to, Op op) {
  convert(context, instruction, from, to,
          [&](Value value, ir::Type type) { return context.builder.emit(op, type, {value}); });
}

/// The instruction's decoration, or else the shader's mode for results of that width.
spv::FPRoundingMode rounding_of(const Context& context, const Instruction& instruction,
                                ir::Type type) {
  const Decorations& decorations = context.module.decorations(instruction.result);
  if (decorations.has(spv::Decoration::FPRoundingMode)) {
    return static_cast<spv::FPRoundingMode>(decorations.rounding_mode);
  }
  const bool toward_zero = (context.shader.round_toward_zero & ir::size_in_bytes(type)) != 0;
  return toward_zero ? spv::FPRoundingMode::RTZ : spv::FPRoundingMode::RTE;
}

/// Rounds to nearest even in a shader whose hardware mode is toward zero. It truncates, and takes
/// the next float if more than half an ulp was lost, or exactly half and the result is odd.
Value narrow_to_nearest(Real x, ir::Type type) {
  ir::Builder& b = x.builder();
  const Value truncated = round_to_float(x, type, spv::FPRoundingMode::RTZ);
  const Value next = b(Op::IAdd, truncated, b.constant(type, 1));
  const auto magnitude = [&](Value narrow) { return abs(Real(b, narrow).resize(x.type())); };
  // Infinity counts as one ulp past the largest finite number.
  const Real max_ulp = x.like(type == ir::Type::B16 ? 0x1p5 : 0x1p104);
  const Real half_ulp = min(magnitude(next) - magnitude(truncated), max_ulp) * 0.5;
  const Real excess = abs(x) - magnitude(truncated);
  const Value is_odd = b(Op::INe, b(Op::And, truncated, b.constant(type, 1)), b.constant(type, 0));
  const Value is_odd_tie = b(Op::And, is_odd, excess.apply(Op::FEq, half_ulp));
  return b(Op::Select, b(Op::Or, half_ulp < excess, is_odd_tie), next, truncated);
}

Value convert_float(const Context& context, const Instruction& instruction, Real x, ir::Type type) {
  const ir::Shader& shader = context.shader;
  const spv::FPRoundingMode rounding = rounding_of(context, instruction, type);
  const bool overrides_mode =
      rounding == spv::FPRoundingMode::RTE && shader.round_toward_zero != 0 && type < x.type();
  x = flush_if_required(shader, x);
  const Value converted =
      overrides_mode ? narrow_to_nearest(x, type) : round_to_float(x, type, rounding);
  return flush_if_required(shader, {x.builder(), converted});
}

/// OpQuantizeToF16: rounds to a half and back. What would be a denormal half becomes a zero.
Value quantize_to_half(Real x) {
  constexpr double kSmallestNormalHalf = 0x1p-14;
  ir::Builder& b = x.builder();
  b.set_flags(ir::kExact);
  const Real rounded = x.resize(ir::Type::B16).resize(x.type());
  return b(Op::Select, abs(x) < kSmallestNormalHalf, sign_bit_of(x), rounded);
}

bool is_physical_pointer(const Type& type) {
  return type.kind == Kind::Pointer && type.scalars == 1;
}

bool has_plain_bits(const Type& type) {
  return type.holds(Kind::Int) || type.holds(Kind::Float) || is_physical_pointer(type);
}

/// Splits or joins components if their widths differ. Lower components hold lower bits.
void bitcast(Context& context, const Instruction& instruction) {
  ir::Builder& b = context.builder;
  const Type& type = context.type(instruction.type);
  const Object source = context.object(instruction[0]);
  require(has_plain_bits(type) && has_plain_bits(*source.type),
          "only numbers and physical pointers can be cast");
  require(type.size[kPacked] == source.type->size[kPacked],
          "its operand and result differ in size");
  if (context.kernel != nullptr && type.kind == Kind::Pointer &&
      source.type->kind == Kind::Pointer) {
    return context.define(instruction.result, {&type, source.scalars, source.origin});
  }
  context.define_each(instruction, [&](uint32_t i) {
    if (type.scalars > source.size()) {
      const uint32_t parts = type.scalars / source.size();
      return b.unpack(type.scalar, source[i / parts], i % parts);
    }
    const uint32_t parts = source.size() / type.scalars;
    return pack(b, source.scalars.subspan(i * parts, parts), type.scalar);
  });
}

void convert_pointer(Context& context, const Instruction& instruction) {
  const Type& type = context.type(instruction.type);
  const Object source = context.object(instruction[0]);
  const bool to_pointer = instruction.op == OpConvertUToPtr;
  require(is_physical_pointer(to_pointer ? type : *source.type) &&
              (to_pointer ? *source.type : type).kind == Kind::Int,
          "it converts between an integer and a physical pointer");
  context.define(instruction, context.builder.resize(type.scalar, source[0]));
}

}  // namespace

bool translate_conversion(Context& context, const Instruction& in) {
  using enum Kind;
  ir::Builder& b = context.builder;
  switch (in.op) {
    case OpConvertFToU: convert_with(context, in, Float, Int, Op::FToU); return true;
    case OpConvertFToS: convert_with(context, in, Float, Int, Op::FToS); return true;
    case OpConvertUToF: convert_with(context, in, Int, Float, Op::UToF); return true;
    case OpConvertSToF: convert_with(context, in, Int, Float, Op::SToF); return true;
    case OpUConvert:
    case OpSConvert:
      convert(context, in, Int, Int,
              [&](Value x, ir::Type type) { return b.resize(type, x, in.op == OpSConvert); });
      return true;
    case OpFConvert:
      convert(context, in, Float, Float,
              [&](Value x, ir::Type type) { return convert_float(context, in, {b, x}, type); });
      return true;
    case OpQuantizeToF16:
      convert(context, in, Float, Float,
              [&](Value x, ir::Type) { return quantize_to_half({b, x}); });
      return true;
    // All of OpenCL's address spaces lie in one range of addresses.
    case OpPtrCastToGeneric:
    case OpGenericCastToPtr:
    case OpBitcast: bitcast(context, in); return true;
    case OpConvertUToPtr:
    case OpConvertPtrToU: convert_pointer(context, in); return true;
    default: return false;
  }
}

}  // namespace genvk::spirv
