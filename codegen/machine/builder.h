// A helper for the passes that create machine IR.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "codegen/machine/program.h"

namespace genvk::codegen {

/// Adds values to a program, and appends instructions to a list, which may be the program's own.
class Builder {
 public:
  Builder(Program& program, std::vector<Instruction>& output)
      : program_(program), output_(output) {}

  /// Sets the source line of the instructions that follow.
  void set_line(uint32_t line) { line_ = line; }

  /// Makes a value with an element for each of `lanes`, `stride` bytes apart. With a stride of 0,
  /// an element takes its own size but at least a dword, which is the layout that messages and
  /// conversions need.
  Operand make(Type type, Lanes lanes, Definition definition = Definition::Once,
               unsigned stride = 0) {
    if (stride == 0) stride = std::max(4U, hw::size_of(type));
    // Some GPUs need the 64-bit regions of an instruction to start at the same offset in their
    // registers, so such a vector takes at least a whole register.
    const unsigned min_size = stride >= 8 && lanes.count > 1 ? kRegisterBytes : 4;
    const unsigned size = std::max(min_size, stride * lanes.count);
    const ValueId value = program_.add({.size = static_cast<uint16_t>(size),
                                        .alignment = static_cast<uint8_t>(std::min(size, 128U)),
                                        .definition = definition,
                                        .masked = !lanes.no_mask});
    return region(value, type, lanes.count == 1 ? 0 : stride);
  }

  /// Makes a value of whole registers, such as a payload or a reply. The operand reads it as
  /// dwords.
  Operand make_registers(unsigned count, Definition definition, bool masked = false,
                         unsigned alignment = kRegisterBytes) {
    const ValueId value = program_.add({.size = static_cast<uint16_t>(count * kRegisterBytes),
                                        .alignment = static_cast<uint8_t>(alignment),
                                        .definition = definition,
                                        .masked = masked});
    return region(value, Type::UD, 4);
  }

  ValueId make_flag(Definition definition = Definition::Once) {
    return program_.add({.definition = definition, .is_flag = true});
  }

  /// Appends an instruction. The reference is valid until the next one is appended.
  Instruction& emit(Kind kind, Lanes lanes, const Operand& dst = {}, const Operand& a = {},
                    const Operand& b = {}, const Operand& c = {}) {
    return output_.emplace_back(
        Instruction{.kind = kind, .lanes = lanes, .line = line_, .dst = dst, .src = {a, b, c}});
  }

  Instruction& emit(Opcode opcode, Lanes lanes, const Operand& dst, const Operand& a,
                    const Operand& b = {}, const Operand& c = {}) {
    Instruction& inst = emit(Kind::Alu, lanes, dst, a, b, c);
    inst.opcode = opcode;
    return inst;
  }

  Instruction& move(Lanes lanes, const Operand& dst, const Operand& source) {
    return emit(Opcode::Mov, lanes, dst, source);
  }

  /// Appends an instruction that writes a new value of `type`, and returns that value.
  Operand compute(Opcode opcode, Lanes lanes, Type type, const Operand& a, const Operand& b = {}) {
    const Operand result = make(type, lanes);
    emit(opcode, lanes, result, a, b);
    return result;
  }

 private:
  Program& program_;
  std::vector<Instruction>& output_;
  uint32_t line_ = 0;
};

}  // namespace genvk::codegen
