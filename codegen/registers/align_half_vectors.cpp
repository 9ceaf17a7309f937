// A workaround: on some GPUs, a half-float `mad` misreads a vector that starts in the upper half of
// a register. Eight half floats take half a register, so such a vector is padded to a whole one.
#include "codegen/registers/passes.h"

namespace genvk::codegen {

void align_half_vectors(Program& program, const hw::Traits& traits) {
  if (!traits.workarounds.half_mad_needs_aligned_sources) return;
  for (const Instruction& inst : program.instructions) {
    if (!inst.is(Opcode::Mad)) continue;
    for (const Operand& source : inst.src) {
      Value& value = program.values[source.value];
      if (source.type != Type::HF || source.stride == 0 || value.size >= kRegisterBytes) continue;
      value.size = value.alignment = kRegisterBytes;
    }
  }
}

}  // namespace genvk::codegen
