#include "codegen/operand_rules.h"

namespace genvk::codegen {

namespace {

/// A destination's stride, and a source's within a row, is at most four elements.
constexpr unsigned kMaxElementStride = 4;
/// Three-source instructions are Align16: a vector starts on 16 bytes, and a scalar on a dword.
constexpr unsigned kAlign16 = 16;

bool accepts_immediate(const Instruction& inst, unsigned index, const hw::Traits& traits) {
  if (inst.is_three_source() || inst.opcode == Opcode::Math) return false;
  // A 64-bit immediate fills the bits of both sources.
  if (inst.src[index].size() == 8) return inst.opcode == Opcode::Mov && traits.immediates_64bit;
  return index + 1 == hw::info(inst.opcode).sources;
}

bool accepts_three_source_region(const Operand& source, const hw::Traits& traits) {
  // Replication does not exist for 64 bits.
  if (source.stride == 0) return source.size() <= 4 && source.offset % 4 == 0;
  // align_half_vectors sees to it that the value itself starts a register.
  const bool starts_register = source.type == Type::HF && traits.half_mad_needs_aligned_sources;
  return source.stride == source.size() &&
         source.offset % (starts_register ? kRegisterBytes : kAlign16) == 0;
}

bool accepts_region(const Instruction& inst, const Operand& source, const hw::Traits& traits) {
  if (inst.is_three_source()) return accepts_three_source_region(source, traits);
  if (source.stride == 0) return true;
  if (inst.opcode == Opcode::Math) return source.stride == source.size();
  if (needs_qword_regions(inst, traits)) {
    const unsigned stride = inst.dst ? inst.dst.stride : 8;
    return source.stride == stride && stride % 8 == 0 &&
           source.offset % kRegisterBytes == inst.dst.offset % kRegisterBytes;
  }
  // A move can take any stride, as rows of one element.
  return source.stride <= kMaxElementStride * source.size() || inst.opcode == Opcode::Mov;
}

hw::Condition mirrored(hw::Condition condition) {
  switch (condition) {
    case hw::Condition::Less: return hw::Condition::Greater;
    case hw::Condition::Greater: return hw::Condition::Less;
    case hw::Condition::LessEqual: return hw::Condition::GreaterEqual;
    case hw::Condition::GreaterEqual: return hw::Condition::LessEqual;
    default: return condition;
  }
}

}  // namespace

unsigned execution_bytes(const Instruction& inst) {
  unsigned bytes = 2;
  for (const Operand& source : inst.src) {
    if (source) bytes = std::max(bytes, source.size());
  }
  return bytes;
}

bool is_dword_multiply(const Instruction& inst) {
  return inst.is(Opcode::Mul) && !hw::is_float(inst.dst.type) && inst.dst.size() == 4 &&
         inst.src[0].size() == 4 && inst.src[1].size() == 4;
}

bool needs_word_factor(const Instruction& inst, const Operand& source, const hw::Traits& traits) {
  return inst.is(Opcode::Mul) && source.size() == 1 && traits.multiply_reads_low_word;
}

bool needs_qword_regions(const Instruction& inst, const hw::Traits& traits) {
  return traits.qword_aligned_64bit_regions && inst.kind == Kind::Alu &&
         (inst.dst.size() == 8 || execution_bytes(inst) == 8);
}

bool runs_as_dwords(const Instruction& inst, const hw::Traits& traits) {
  if (inst.dst.size() != 8) return false;
  if (inst.is(Opcode::Sel)) return inst.dst.type == Type::UQ && !traits.native_int64;
  Instruction unconditional = inst;
  if (inst.predicated) unconditional.flag = 0;
  return unconditional.is_raw_copy() &&
         (!traits.native_int64 ||
          (inst.src[0].is_value() && !accepts_region(inst, inst.src[0], traits)));
}

bool accepts_source(const Instruction& inst, unsigned index, const hw::Traits& traits) {
  const Operand& source = inst.src[index];
  switch (inst.kind) {
    case Kind::Alu: break;
    case Kind::Keep:
    case Kind::SetFloatMode: return true;
    case Kind::MultiplyHigh:
      return source.is_value() && !source.has_modifiers() && source.size() == 4 &&
             source.stride <= 4;
    default: return source.is_value() && !source.has_modifiers() && source.stride <= 8;
  }
  if (runs_as_dwords(inst, traits))
    return source.is_value() || index + 1 == hw::info(inst.opcode).sources;
  // The multiplier takes its narrow factor second.
  if (inst.opcode == Opcode::Mul && index == 0 && source.size() < 4 && inst.src[1].size() == 4) {
    return false;
  }
  if (!source.is_value()) return accepts_immediate(inst, index, traits);
  if (needs_word_factor(inst, source, traits)) return false;
  if (source.has_modifiers() &&
      (!inst.has(hw::kSourceModifiers) || hw::is_integer_division(inst.math))) {
    return false;
  }
  return accepts_region(inst, source, traits);
}

unsigned required_destination_stride(const Program& program, const Instruction& inst,
                                     const hw::Traits& traits) {
  const Operand& dst = inst.dst;
  if (inst.kind != Kind::Alu || !program.is_general(dst)) return 0;
  const bool scalar = inst.lanes.count == 1;
  if (inst.is_three_source()) return scalar || dst.stride != dst.size() ? dst.size() : 0;

  // A result narrower than the operation lies at the start of the operation's element.
  const unsigned bytes = execution_bytes(inst);
  const bool byte_copy = inst.is_raw_copy() && dst.size() == 1;
  if (bytes > dst.size() && !byte_copy) {
    const bool aligned = dst.offset % bytes == 0 && program.value_of(dst).alignment >= bytes;
    if (!aligned || (!scalar && dst.stride != bytes)) return bytes;
  }
  return needs_qword_regions(inst, traits) && dst.stride % 8 != 0 ? 8 : 0;
}

bool commute(Instruction& inst) {
  if (inst.is(Opcode::Cmp)) {
    inst.condition = mirrored(inst.condition);
  } else if (inst.is(Opcode::Sel)) {
    inst.invert_predicate = inst.predicated && !inst.invert_predicate;
  } else if (!inst.has(hw::kCommutative) || inst.is_three_source()) {
    return false;
  }
  std::swap(inst.src[0], inst.src[1]);
  return true;
}

}  // namespace genvk::codegen
