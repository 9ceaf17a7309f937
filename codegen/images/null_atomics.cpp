// The driver passes a dword for each surface, which is 0 only for a null descriptor. So each atomic
// on an image or a texel buffer becomes:
//
//   result = dword != 0 ? atomic(...) : 0

#include "codegen/images/null_atomics.h"

#include "codegen/images/texel.h"
#include "gen_ir/core/edits.h"

namespace genvk::codegen {

using ir::Op;
using ir::Type;
using ir::Value;

void guard_null_atomics(ir::Shader& shader, const hw::Traits& traits) {
  if (!traits.workarounds.typed_atomics_ignore_null_surfaces) return;
  ir::Function& function = shader.function;
  ir::Builder b(function);
  const auto is_atomic = [&](Value value) { return function.op(value) == Op::AtomicImage; };
  for (const Value atomic : ir::find_all(function, is_atomic)) {
    b.stand_in_for(atomic);
    b.begin_if(b(Op::INe, surface_word(b, atomic), b.u32(0)));
    const Value old = b.emit(function[atomic], copy_operands(function, atomic));
    b.end_if_without_else();
    function.replace(atomic, b.emit(Op::Phi, Type::B32, {old, b.u32(0)}));
  }
}

}  // namespace genvk::codegen
