#include "codegen/machine/program.h"

namespace genvk::codegen {

Type integer_type(unsigned bytes, bool is_signed) {
  switch (bytes) {
    case 1: return is_signed ? Type::B : Type::UB;
    case 2: return is_signed ? Type::W : Type::UW;
    case 8: return is_signed ? Type::Q : Type::UQ;
    default: return is_signed ? Type::D : Type::UD;
  }
}

Operand literal(Type type, uint64_t bits) {
  if (type == Type::B) return literal(Type::W, static_cast<int8_t>(bits));
  if (type == Type::UB) return literal(Type::UW, static_cast<uint8_t>(bits));
  const unsigned bytes = hw::is_packed_vector(type) ? 4 : hw::size_of(type);
  return {.kind = Operand::Kind::Immediate, .type = type, .bits = bits & ~0ULL >> (64 - 8 * bytes)};
}

Operand Operand::part(Type part_type, unsigned n) const {
  const unsigned skipped = n * hw::size_of(part_type);
  return is_immediate() ? literal(part_type, bits >> 8 * skipped)
                        : as(part_type).plus_bytes(skipped);
}

Operand Operand::negated() const {
  if (!is_immediate()) return with(&Operand::negate, !negate);
  return literal(type, hw::is_float(type) ? bits ^ 1ULL << (8 * size() - 1) : 0 - bits);
}

void Program::erase(const std::vector<bool>& doomed) {
  const Instruction* const first = instructions.data();
  std::erase_if(instructions, [&](const Instruction& inst) { return doomed[&inst - first]; });
}

}  // namespace genvk::codegen
