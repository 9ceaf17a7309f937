// The instructions of GLSL.std.450 that take a number's representation apart or put one together:
// Modf, Frexp, Ldexp, and the Pack and Unpack families.

#include <spirv/unified1/GLSL.std.450.h>

#include "spirv_frontend/extended/extended.h"
#include "spirv_frontend/memory/access.h"

namespace genvk::spirv {
namespace {

using enum ir::Type;

/// The components of a packed value: four if they are bytes, and otherwise two.
uint32_t parts_in_whole(ir::Type part) { return part == B8 ? 4 : 2; }

/// The argument, which must have `count` components of that kind and width.
Scalars only_argument(const ExtendedCall& call, Kind kind, uint32_t count, ir::Type scalar) {
  const Object object = call.context.numbers(call.argument(0), kind, count);
  require(object.type->scalar == scalar, "its operand has the wrong width");
  return object.scalars;
}

/// Modf gives the fraction and the whole part, and Frexp the significand and the exponent. The
/// Struct forms return both, and the others store the second through a pointer.
Scalars split(const ExtendedCall& call) {
  const bool is_modf = call.function == GLSLstd450Modf || call.function == GLSLstd450ModfStruct;
  const bool has_pointer = call.function == GLSLstd450Modf || call.function == GLSLstd450Frexp;
  require(has_pointer || call.type.members.size() == 2,
          "its result must be a struct of two members");
  const Object pointer = has_pointer ? pointer_operand(call.context, call.argument(1)) : Object{};
  const Type& first = has_pointer ? call.type : *call.type.members[0].type;
  const Type& second = has_pointer ? *pointer.origin.pointee : *call.type.members[1].type;
  const Object x = call.context.numbers(call.argument(0), Kind::Float);
  const bool fits =
      is_modf ? second.matches(first) : second.holds(Kind::Int) && second.scalars == x.size();
  require(fits && first.matches(*x.type), "its results have the wrong types");

  const std::span<Value> parts = call.context.allocate(2 * x.size());
  for (uint32_t i = 0; i < x.size(); ++i) {
    const Real number = call.real(x[i]);
    if (is_modf) {
      const Real whole = number.apply(Op::FTrunc);
      // Subtracting an infinity from itself would give a NaN, but its fraction is 0.
      const Value is_whole = whole.apply(Op::FEq, number);
      parts[i] = with_sign_of(select(is_whole, number.like(0), abs(number - whole)), number);
      parts[x.size() + i] = whole;
    } else {
      const SplitFloat split = split_float(number);
      parts[i] = split.significand;
      parts[x.size() + i] = call.b.resize(second.scalar, split.exponent, true);
    }
  }
  if (!has_pointer) return parts;
  store(call.context, pointer, {&second, parts.subspan(x.size())});
  return parts.first(x.size());
}

Scalars ldexp(const ExtendedCall& call) {
  const Scalars significand = call.like_result(0);
  const Object exponent = call.context.numbers(call.argument(1), Kind::Int, significand.size());
  return call.map(significand,
                  [&](Real x, uint32_t i) { return scale_by_power_of_two(x, exponent[i]); });
}

/// Splits the argument, a scalar of the width `whole`, into parts, the lowest first.
Scalars unpack(const ExtendedCall& call, Kind kind, ir::Type whole, ir::Type part) {
  const Value bits = only_argument(call, kind, 1, whole)[0];
  return call.context.generate(parts_in_whole(part),
                               [&](uint32_t i) { return call.b.unpack(part, bits, i); });
}

/// Packs `encode(x)` of each component into a dword, the first in the lowest bits.
Scalars pack_floats(const ExtendedCall& call, ir::Type part, const auto& encode) {
  const Scalars floats = only_argument(call, Kind::Float, parts_in_whole(part), B32);
  return call.one(pack(call.b, call.map(floats, [&](Real x, uint32_t) { return encode(x); }), B32));
}

Scalars pack_normalized(const ExtendedCall& call, ir::Type part, bool is_signed) {
  return pack_floats(call, part, [&](Real x) { return to_normalized(x, part, is_signed); });
}

Scalars unpack_normalized(const ExtendedCall& call, ir::Type part, bool is_signed) {
  return call.map(unpack(call, Kind::Int, B32, part), [&](Value bits, uint32_t) {
    const Value extended = call.b.resize(B32, bits, is_signed);
    return from_normalized(call.b, extended, ir::size_in_bits(part), is_signed);
  });
}

}  // namespace

std::optional<Scalars> glsl_representation(const ExtendedCall& call) {
  switch (call.function) {
    case GLSLstd450Modf:
    case GLSLstd450ModfStruct:
    case GLSLstd450Frexp:
    case GLSLstd450FrexpStruct: return split(call);
    case GLSLstd450Ldexp: return ldexp(call);
    case GLSLstd450PackSnorm4x8: return pack_normalized(call, B8, true);
    case GLSLstd450PackUnorm4x8: return pack_normalized(call, B8, false);
    case GLSLstd450PackSnorm2x16: return pack_normalized(call, B16, true);
    case GLSLstd450PackUnorm2x16: return pack_normalized(call, B16, false);
    case GLSLstd450UnpackSnorm4x8: return unpack_normalized(call, B8, true);
    case GLSLstd450UnpackUnorm4x8: return unpack_normalized(call, B8, false);
    case GLSLstd450UnpackSnorm2x16: return unpack_normalized(call, B16, true);
    case GLSLstd450UnpackUnorm2x16: return unpack_normalized(call, B16, false);
    case GLSLstd450PackHalf2x16:
      return pack_floats(call, B16, [&](Real x) { return call.flush(x.resize(B16)); });
    case GLSLstd450UnpackHalf2x16:
      return call.map(unpack(call, Kind::Int, B32, B16),
                      [&](Real half, uint32_t) { return call.flush(half).resize(B32); });
    case GLSLstd450PackDouble2x32:
      return call.one(pack(call.b, only_argument(call, Kind::Int, 2, B32), B64));
    case GLSLstd450UnpackDouble2x32: return unpack(call, Kind::Float, B64, B32);
    default: return std::nullopt;
  }
}

}  // namespace genvk::spirv
