// The encoder, and the assembler of whole programs. The positions of the fields are in fields.h.
//
// Compaction changes the sizes of instructions, and so the distances of branches. `assemble` needs
// no relaxation loop, because it never compacts a branch: one pass fixes every instruction's
// offset, and a second encodes the branches again with their real distances.

#include <bit>
#include <cstring>
#include <stdexcept>

#include "hardware/isa/encoding.h"
#include "hardware/isa/fields.h"

namespace genvk::hw {
namespace {

using namespace fields;

/// Inverts a table from hardware code to type, into one from type to code.
template <size_t kCount>
constexpr auto invert(const std::array<Type, kCount>& types) {
  std::array<uint8_t, kTypes.size()> codes{};
  for (size_t code = 0; code < kCount; ++code) codes[static_cast<size_t>(types[code])] = code;
  return codes;
}

constexpr auto kRegisterCodes = invert(kRegisterTypes);
constexpr auto kImmediateCodes = invert(kImmediateTypes);
constexpr auto kTernaryCodes = invert(kTernaryTypes);

constexpr size_t index_of(Type type) { return static_cast<size_t>(type); }

/// Strides are coded 0, 1, 2, 4... as 0, 1, 2, 3...
constexpr unsigned stride_code(unsigned elements) { return std::bit_width(elements); }

constexpr Operand kInstructionPointer = arf(Arf::InstructionPointer, 0, 0, Type::UD, kScalar);

/// Fields that an instruction does not use are filled in as Intel's assembler does, and on Gen7
/// branches as the drivers for Ivy Bridge do.
class Encoder {
 public:
  Encoder(const Instruction& inst, const Traits& traits, Layout layout)
      : inst_(inst), traits_(traits), layout_(layout) {}

  NativeInstruction encode() {
    put_controls();
    if (inst_.is_three_source()) {
      put_three_source();
    } else if (inst_.has(kSend)) {
      put_send();
    } else if (inst_.has(kJip)) {
      put_branch();
    } else if (inst_.source_count() != 0) {
      put_operands();
    }
    return native_;
  }

 private:
  template <typename Value>
  void put(const Field& field, Value value) {
    field.in(layout_).put(native_, static_cast<uint64_t>(value));
  }

  void put_controls() {
    put(kOpcode, info(inst_.opcode).bits);
    put(kAlign16, inst_.align16 || inst_.is_three_source());
    put(kNoMask, inst_.no_mask);
    put(kNoDepClear, inst_.no_dependency_clear);
    put(kNoDepCheck, inst_.no_dependency_check);
    put(kNibble, inst_.channel_offset / 4);
    put(kQuarter, inst_.channel_offset / 8);
    put(kThreadControl, inst_.thread_control);
    put(kPredicate, inst_.predicate);
    put(kInvertPredicate, inst_.invert_predicate);
    put(kExecSize, std::countr_zero(inst_.exec_size));
    if (inst_.has(kSend)) {
      put(kFunction, inst_.send.function);
    } else if (inst_.opcode == Opcode::Math) {
      put(kFunction, inst_.math);
    } else {
      put(kFunction, inst_.condition);
    }
    put(kAccumulatorWrite, inst_.accumulator_write || inst_.branch_control);
    put(kBreakpoint, inst_.breakpoint);
    put(kSaturateResult, inst_.saturate);
    if (inst_.is_three_source()) {
      put(kTernaryFlag, inst_.flag);
    } else {
      put(kFlag, inst_.flag);
    }
  }

  void put_register(const OperandFields& at, const Operand& operand) {
    put(at.file, operand.file);
    put(at.type, kRegisterCodes[index_of(operand.type)]);
    if (operand.indirect) {
      put(at.indirect, true);
      put(at.address_subreg, operand.address_subreg);
      put(at.address_offset, operand.address_offset);
      put(at.address_sign, operand.address_offset < 0);
    } else {
      put(at.reg, operand.reg);
      put(at.subreg, operand.subreg);
    }
  }

  void put_destination(const Operand& dst) {
    put_register(kDst, dst);
    // The stride of a null destination means nothing, but zero is reserved.
    put(kDst.horizontal, dst.region.horizontal == 0 ? 1 : stride_code(dst.region.horizontal));
    if (inst_.align16) put(kDst.select_low, dst.write_mask);
  }

  void put_immediate(const OperandFields& at, const Operand& src) {
    put(at.file, File::Immediate);
    // Haswell's `dim` has no type for its double, and calls it a float.
    put(at.type, kImmediateCodes[index_of(inst_.opcode == Opcode::Dim ? Type::F : src.type)]);
    if (size_of(src.type) == 8) {
      native_[1] = src.immediate;
    } else if (size_of(src.type) == 2 && !is_packed_vector(src.type)) {
      put(kImmediate, (src.immediate & 0xffff) * 0x10001);
    } else {
      put(kImmediate, src.immediate);
    }
  }

  void put_source(const OperandFields& at, const Operand& src) {
    if (src.is_immediate()) return put_immediate(at, src);
    put_register(at, src);
    put(at.absolute, src.absolute);
    put(at.negate, src.negate);
    const bool per_row = src.region.vertical == Region::kAddressPerRow;
    put(at.vertical, per_row ? kAddressPerRowCode : stride_code(src.region.vertical));
    if (inst_.align16) {
      put(at.select_low, src.swizzle);
      put(at.select_high, src.swizzle >> 4);
    } else {
      put(at.width, std::countr_zero(src.region.width));
      put(at.horizontal, stride_code(src.region.horizontal));
    }
  }

  void put_operands() {
    // `wait` names its notification register twice.
    put_destination(inst_.opcode == Opcode::Wait ? inst_.src[0] : inst_.dst);
    put_source(kSrc0, inst_.src[0]);
    if (inst_.source_count() == 2) put_source(kSrc1, inst_.src[1]);
    // A function of one source has null as its second, which still has a type.
    if (inst_.opcode == Opcode::Math && inst_.source_count() == 1)
      put(kSrc1.type, kRegisterCodes[index_of(inst_.src[1].type)]);
  }

  void put_ternary_source(const TernarySourceFields& at, const Operand& src) {
    put(at.replicate, src.region.is_scalar());
    put(at.swizzle, src.swizzle);
    put(at.subreg, src.subreg / 4);
    put(at.odd_word, src.subreg / 2);
    put(at.reg, src.reg);
    put(at.absolute, src.absolute);
    put(at.negate, src.negate);
    put(at.half, traits_.mixed_float && src.type == Type::HF);
  }

  void put_three_source() {
    put(kTernarySourceType, kTernaryCodes[index_of(inst_.src[0].type)]);
    put(kTernaryDstType, kTernaryCodes[index_of(inst_.dst.type)]);
    put(kTernaryWriteMask, inst_.dst.write_mask);
    put(kTernaryDstSubreg, inst_.dst.subreg / 4);
    put(kTernaryDstReg, inst_.dst.reg);
    put_ternary_source(kTernarySources[0], inst_.src[0]);
    put_ternary_source(kTernarySources[1], inst_.src[1]);
    put_ternary_source(kTernarySources[2], inst_.src[2]);
  }

  void put_branch() {
    const int unit = jump_unit(inst_.opcode, traits_.gen);
    if (jumps_by_immediate(inst_.opcode)) return put_jump_or_call(unit);
    const bool diverging = inst_.opcode == Opcode::Brd || inst_.opcode == Opcode::Brc;
    const Type type = diverging || layout_ == Layout::Gen7 ? Type::D : Type::UD;
    put_destination(arf(diverging ? Arf::InstructionPointer : Arf::Null, 0, 0, type, stride(1)));
    put(kJumpJip, inst_.jip / unit);
    if (has_uip(inst_.opcode, layout_)) put(kJumpUip, inst_.uip / unit);
    if (layout_ == Layout::Gen7) {
      put_source(kSrc0, {.type = Type::D});
      put_immediate(kSrc1, immediate(Type::W, 0));
    } else if (diverging || inst_.has(kUip)) {
      put_immediate(kSrc0, immediate(Type::D, 0));
    } else {
      put_immediate(kSrc1, immediate(Type::D, 0));
    }
  }

  void put_jump_or_call(int unit) {
    int distance = inst_.jip;
    if (inst_.opcode == Opcode::Jmpi) {
      distance -= kInstructionBytes;  // It counts from the next instruction.
      put_destination(kInstructionPointer);
      put_source(kSrc0, kInstructionPointer);
    } else {
      put_destination(inst_.dst);
      put_source(kSrc0, arf(Arf::Null, 0, 0, Type::UD, {2, 2, 1}));
    }
    int index = distance / unit;
    if (has_word_index(inst_.opcode, traits_.gen)) index &= 0xffff;
    const bool through_register = !inst_.src[0].is_null();
    put_source(kSrc1, through_register ? inst_.src[0] : immediate(Type::D, index));
  }

  void put_send() {
    const SendFields& send = inst_.send;
    put(kEndOfThread, send.end_of_thread);
    if (!send.indirect_descriptor) put(kDescriptor, send.descriptor);
    if (inst_.has(kSplitSend)) return put_split_send();
    put_destination(inst_.dst);
    put_register(kSrc0, inst_.src[0]);
    put_source(kSrc1, send.indirect_descriptor ? arf(Arf::Address, 0, 0, Type::UD, kScalar)
                                               : immediate(Type::UD, 0));
    if (!traits_.split_send) return;
    for (size_t i = 0; i < kExtendedNibbles.size(); ++i) {
      put(kExtendedNibbles[i], send.extended >> (16 + 4 * i));
    }
  }

  void put_split_send() {
    const SendFields& send = inst_.send;
    put(kSplitDstFile, inst_.dst.file);
    put(kDst.type, kRegisterCodes[index_of(inst_.dst.type)]);
    put(kDst.reg, inst_.dst.reg);
    put(kSrc0.reg, inst_.src[0].reg);
    put(kSplitSrc1File, inst_.src[1].file);
    put(kSplitSrc1Reg, inst_.src[1].reg);
    put(kSplitIndirectDescriptor, send.indirect_descriptor);
    put(kSplitIndirectExtended, send.indirect_extended);
    if (send.indirect_extended) {
      put(kSplitExtendedSubreg, send.extended_subreg);
    } else {
      put(kSplitExtendedHigh, send.extended >> 16);
      put(kSplitSrc1Length, second_payload_length(send.extended));
    }
  }

  const Instruction& inst_;
  const Traits& traits_;
  Layout layout_;
  NativeInstruction native_{};
};

/// Converts the distances of the branch at `index` from uncompacted bytes to real ones. `offsets`
/// has the real byte offset of each instruction.
Instruction retarget(Instruction branch, size_t index, const std::vector<uint32_t>& offsets) {
  const auto distance = [&](int32_t uncompacted) {
    return offsets.at(index + uncompacted / static_cast<int>(kInstructionBytes)) - offsets[index];
  };
  branch.jip = distance(branch.jip);
  branch.uip = distance(branch.uip);
  return branch;
}

/// Writing `ip` makes the thread jump (IVB volume 4 part 3, 3.3.3.10). Beignet's long jumps on Ivy
/// Bridge are this instruction too.
Instruction add_to_ip(int32_t bytes) {
  return {.opcode = Opcode::Add,
          .no_mask = true,
          .dst = arf(Arf::InstructionPointer, 0, 0, Type::D, stride(1)),
          .src = {arf(Arf::InstructionPointer, 0, 0, Type::D, kScalar),
                  immediate(Type::D, static_cast<uint32_t>(bytes))}};
}

}  // namespace

// Flattening gives each layout a copy of the encoder in which every field's position is a constant.
[[gnu::flatten]] NativeInstruction encode(const Instruction& inst, const Traits& traits) {
  if (layout_of(traits) == Layout::Gen8) return Encoder(inst, traits, Layout::Gen8).encode();
  return Encoder(inst, traits, Layout::Gen7).encode();
}

uint32_t branch_reach(const Traits& traits) {
  return static_cast<uint32_t>(reach_of(Opcode::If, traits));
}

std::vector<uint8_t> assemble(std::span<const Instruction> program, const Traits& traits,
                              Compaction compaction) {
  std::vector<uint8_t> code(program.size() * kInstructionBytes);
  std::vector<uint32_t> offsets;
  std::vector<uint32_t> branches;
  offsets.reserve(program.size() + 1);
  uint32_t end = 0;
  const auto append = [&](const auto& bits) {
    std::memcpy(&code[end], &bits, sizeof bits);
    end += sizeof bits;
  };
  for (const Instruction& inst : program) {
    // Branches stay full size, so that no offset depends on a distance. `calla` is absolute.
    if (inst.has(kJip) && inst.opcode != Opcode::Calla) branches.push_back(offsets.size());
    offsets.push_back(end);
    const NativeInstruction native = encode(inst, traits);
    const bool may_compact = compaction == Compaction::On && !inst.has(kJip | kSend);
    if (const auto compacted = may_compact ? compact(native, traits) : std::nullopt) {
      append(*compacted);
    } else {
      append(native);
    }
  }
  offsets.push_back(end);
  for (uint32_t index : branches) {
    Instruction branch = retarget(program[index], index, offsets);
    if (!is_within_reach(branch, traits)) {
      if (branch.opcode != Opcode::Jmpi || branch.predicate != Predicate::None) {
        throw std::length_error("a branch jumps further than its field reaches");
      }
      branch = add_to_ip(branch.jip);
    }
    const NativeInstruction native = encode(branch, traits);
    std::memcpy(&code[offsets[index]], &native, sizeof native);
  }
  code.resize(end);
  return code;
}

}  // namespace genvk::hw
