// Extended instruction sets: what OpExtInst calls. GLSL.std.450 and OpenCL.std are supported;
// non-semantic sets are dropped by the parser. A new set gets files in this folder and a case in
// extended.cpp.
#pragma once

#include <optional>

#include "spirv_frontend/context/context.h"
#include "spirv_frontend/math/scalar_math.h"

namespace genvk::spirv {

/// One OpExtInst, with shorthands for its handler.
struct ExtendedCall {
  Context& context;
  const Instruction& instruction;
  ir::Builder& b = context.builder;
  /// The instruction's number within its set.
  const uint32_t function = instruction[1];
  /// The result's type.
  const Type& type = context.type(instruction.type);

  Id argument(uint32_t index) const { return instruction[2 + index]; }
  /// An argument that must have the result's type, which must be made of `kind`.
  Scalars like_result(uint32_t index, Kind kind = Kind::Float) const {
    return context.object(argument(index), context.type(instruction.type, kind)).scalars;
  }
  Real real(Value value) const { return {b, value}; }
  /// Flushes a denormal to zero if the shader's float controls ask for that.
  Real flush(Real x) const { return flush_if_required(context.shader, x); }
  /// A result that is a single scalar.
  Scalars one(Value value) const { return context.keep({value}); }
  /// `formula(x[i], i)` for each component.
  template <typename Formula>
  Scalars map(Scalars x, const Formula& formula) const {
    return context.generate(x.size(), [&](uint32_t i) -> Value { return formula(real(x[i]), i); });
  }
};

void translate_extended(Context& context, const Instruction& instruction);

// The groups of GLSL.std.450. Each returns the result's scalars, or nothing for an instruction of
// another group. The first three are in glsl_componentwise.cpp.
std::optional<Scalars> glsl_integer(const ExtendedCall& call);
std::optional<Scalars> glsl_float(const ExtendedCall& call);
std::optional<Scalars> glsl_transcendental(const ExtendedCall& call);
std::optional<Scalars> glsl_geometric(const ExtendedCall& call);
std::optional<Scalars> glsl_representation(const ExtendedCall& call);

}  // namespace genvk::spirv
