// Sends an instruction of OpenCL.std to its group, and holds what the groups share.

#include "spirv_frontend/opencl_std/groups.h"

#include "spirv_frontend/extended/opencl_std.h"
#include "spirv_frontend/memory/access.h"

namespace genvk::spirv {

Scalars dwords_argument(const ExtendedCall& call, uint32_t index) {
  const Object object = call.context.numbers(call.argument(index), Kind::Int, call.type.scalars);
  require(object.type->scalar == ir::Type::B32, "its integer operand must have 32 bits");
  return object.scalars;
}

Scalars map_with_second_result(const ExtendedCall& call, Kind kind,
                               const std::function<TwoResults(uint32_t)>& formula) {
  const Object pointer = pointer_operand(call.context, call.instruction.operands.back());
  const Type& pointee = *pointer.origin.pointee;
  require(pointee.holds(kind) && pointee.scalars == call.type.scalars &&
              pointee.scalar == (kind == Kind::Int ? ir::Type::B32 : call.type.scalar),
          "its last operand points to the wrong type");
  const std::span<Value> stored = call.context.allocate(pointee.scalars);
  const Scalars returned = call.context.generate(pointee.scalars, [&](uint32_t i) {
    const TwoResults results = formula(i);
    stored[i] = results.stored;
    return results.returned;
  });
  store(call.context, pointer, {&pointee, stored});
  return returned;
}

void translate_opencl_std(const ExtendedCall& call) {
  for (const auto group : {opencl_arithmetic, opencl_integer, opencl_vectors, opencl_functions,
                           opencl_representation, opencl_geometric}) {
    const std::optional<Scalars> result = group(call);
    if (!result) continue;
    if (!result->empty()) call.context.define(call.instruction, *result);
    return;
  }
  fail("OpenCL.std has no instruction {}", call.function);
}

}  // namespace genvk::spirv
