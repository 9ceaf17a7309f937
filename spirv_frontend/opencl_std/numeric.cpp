// The core instructions that only OpenCL has, or of which it asks more than Vulkan: tests of
// floats, exact remainders, and conversions that saturate or name a rounding mode.

#include "spirv_frontend/extended/opencl_std.h"
#include "spirv_frontend/math/conversions.h"
#include "spirv_frontend/math/precise/precise.h"
#include "spirv_frontend/math/saturation.h"
#include "spirv_frontend/opencl_std/groups.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;

/// The remainder with the sign of the divisor.
Real floored_remainder(Real x, Real y) {
  const Real remainder = precise::fmod(x, y);
  const Condition signs_differ = (remainder.bits() ^ y.bits()) < 0;
  const Condition is_nonzero = remainder != 0;
  return select(signs_differ & is_nonzero, remainder + y, remainder);
}

Value float_formula(spv::Op op, Real x, Real y) {
  switch (op) {
    case OpIsFinite: return is_finite(x);
    case OpIsNormal: {
      const Condition is_large_enough = abs(x) >= smallest_normal(x.type());
      return is_large_enough & is_finite(x);
    }
    case OpSignBitSet: return x.bits() < 0;
    case OpOrdered:
    case OpUnordered: {
      const Condition first_is_nan = is_nan(x);
      const Condition has_nan = first_is_nan | is_nan(y);
      return op == OpUnordered ? has_nan : !has_nan;
    }
    case OpLessOrGreater: {
      const Condition is_less = x < y;
      return is_less | (x > y);
    }
    default: {
      const Real dividend = widen(x);
      return (op == OpFRem ? precise::fmod : floored_remainder)(dividend, widen(y))
          .resize(x.type());
    }
  }
}

void translate_float_formula(Context& context, const Instruction& instruction, uint32_t operands) {
  ir::Builder& b = context.builder;
  const Object x = context.numbers(instruction[0], Kind::Float);
  const Object y = context.object(instruction[operands - 1], *x.type);
  b.set_flags(ir::kExact);
  context.define(instruction, context.generate(x.size(), [&](uint32_t i) {
    return float_formula(instruction.op, {b, x[i]}, {b, y[i]});
  }));
}

/// What the decorations of a conversion ask for.
struct Modes {
  bool saturates = false;
  std::optional<spv::FPRoundingMode> rounding;
};

Modes modes_of(const Context& context, const Instruction& instruction) {
  const Decorations& decorations = context.module.decorations(instruction.result);
  Modes modes{decorations.has(spv::Decoration::SaturatedConversion)};
  if (decorations.has(spv::Decoration::FPRoundingMode)) {
    modes.rounding = static_cast<spv::FPRoundingMode>(decorations.rounding_mode);
    require(modes.rounding <= spv::FPRoundingMode::RTN, "its rounding mode is unknown");
  }
  return modes;
}

Value convert_number(ir::Builder& b, spv::Op op, const Modes& modes, Value x, ir::Type type) {
  switch (op) {
    case OpConvertFToS:
    case OpConvertFToU: {
      const Real whole = modes.rounding ? round_to_whole({b, x}, *modes.rounding) : Real(b, x);
      if (modes.saturates) return to_integer_saturated(whole, type, op == OpConvertFToS);
      return b.emit(op == OpConvertFToS ? Op::FToS : Op::FToU, type, {whole});
    }
    case OpConvertSToF:
    case OpConvertUToF:
      return round_to_float(Integer(b, x, op == OpConvertSToF), type,
                            modes.rounding.value_or(spv::FPRoundingMode::RTE));
    default:
      return resize_saturated({b, x, op == OpSConvert || op == OpSatConvertSToU}, type,
                              op == OpSConvert || op == OpSatConvertUToS);
  }
}

void convert_numbers(Context& context, const Instruction& instruction, Kind from, Kind to) {
  const Type& type = context.type(instruction.type, to);
  const Object source = context.numbers(instruction[0], from, type.scalars);
  const Modes modes = modes_of(context, instruction);
  context.define_each(instruction, [&](uint32_t i) {
    return convert_number(context.builder, instruction.op, modes, source[i], type.scalar);
  });
}

}  // namespace

bool translate_opencl_numeric(Context& context, const Instruction& in) {
  using enum Kind;
  switch (in.op) {
    case OpIsFinite:
    case OpIsNormal:
    case OpSignBitSet: translate_float_formula(context, in, 1); return true;
    case OpOrdered:
    case OpUnordered:
    case OpLessOrGreater:
    case OpFRem:
    case OpFMod: translate_float_formula(context, in, 2); return true;
    case OpConvertFToS:
    case OpConvertFToU: convert_numbers(context, in, Float, Int); return true;
    case OpConvertSToF:
    case OpConvertUToF: convert_numbers(context, in, Int, Float); return true;
    case OpSConvert:
    case OpUConvert:
      if (!modes_of(context, in).saturates) return false;
      [[fallthrough]];
    case OpSatConvertSToU:
    case OpSatConvertUToS: convert_numbers(context, in, Int, Int); return true;
    default: return false;
  }
}

}  // namespace genvk::spirv
