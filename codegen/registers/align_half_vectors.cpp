#include "codegen/passes.h"

namespace genvk::codegen {

/// Eight half floats take half a register, so two such vectors would share one.
void align_half_vectors(Program& program, const hw::Traits& traits) {
  if (!traits.half_mad_needs_aligned_sources) return;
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
