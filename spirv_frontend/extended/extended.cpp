// Sends an OpExtInst to the handlers of its instruction set.

#include "spirv_frontend/extended/extended.h"

namespace genvk::spirv {

constexpr std::array kGlslGroups{glsl_integer, glsl_float, glsl_transcendental, glsl_geometric,
                                 glsl_representation};

void translate_extended(Context& context, const Instruction& instruction) {
  const std::string_view set = context.module.definition(instruction[0]).string(0);
  if (set != "GLSL.std.450") fail("the instruction set \"{}\" is not supported", set);
  const ExtendedCall call{context, instruction};
  for (const auto group : kGlslGroups) {
    if (const std::optional<Scalars> result = group(call))
      return context.define(instruction, *result);
  }
  fail("GLSL.std.450 instruction {} is not supported in a compute shader", call.function);
}

}  // namespace genvk::spirv
