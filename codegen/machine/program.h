// The machine IR: selected instructions on values that have no register yet.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "hardware/isa/instruction.h"

namespace genvk::codegen {

using hw::kRegisterBytes;
using hw::Opcode;
using hw::Type;

/// Indexes Program::values. 0 names nothing.
using ValueId = uint32_t;

constexpr uint32_t registers_for(uint32_t bytes) {
  return (bytes + kRegisterBytes - 1) / kRegisterBytes;
}

/// There are four flags of 16 bits. SIMD32 takes them in pairs.
constexpr uint32_t flag_count(uint32_t simd_width) { return simd_width == 32 ? 2 : 4; }

/// How a value gets its contents.
enum class Definition : uint8_t {
  Once,     ///< By one instruction.
  Payload,  ///< Part by part in one block, and each part once.
  Pieces,   ///< By several instructions of one block, before anything outside them reads it.
  Phi,      ///< On each edge into a join.
  Arrives,  ///< With the thread, at `address`.
};

/// A run of bytes in the register file, or a flag register.
struct Value {
  uint16_t size = 0;
  uint8_t alignment = 4;
  Definition definition = Definition::Once;
  /// Only active lanes are written, so lanes that wait elsewhere keep their part.
  bool masked = false;
  bool is_flag = false;
  /// Once assigned: the first byte in the register file, or the flag's sub-register.
  uint16_t address = 0;
};

struct Operand {
  enum class Kind : uint8_t {
    None,
    Value,
    Immediate,
    /// An immediate that is known only after spilling: the dwords of scratch that spills take.
    SpillDwords,
  };

  Kind kind = Kind::None;
  Type type = Type::UD;
  /// Bytes from one lane to the next. With 0, all lanes read one element.
  uint8_t stride = 0;
  bool negate = false;
  bool absolute = false;
  /// Where the instruction's first lane lies in the value.
  uint16_t offset = 0;
  /// The bytes of an operand that is not accessed lane by lane, such as a payload.
  uint16_t extent = 0;
  ValueId value = 0;
  uint64_t bits = 0;

  explicit operator bool() const { return kind != Kind::None; }
  bool operator==(const Operand&) const = default;

  bool is_value() const { return kind == Kind::Value; }
  bool is_immediate() const { return kind == Kind::Immediate; }
  bool has_modifiers() const { return negate || absolute; }
  unsigned size() const { return hw::size_of(type); }
  /// From the first byte that `lanes` lanes touch to the last.
  unsigned span(unsigned lanes) const {
    return extent != 0 ? extent : (lanes - 1) * stride + size();
  }

  Operand as(Type new_type) const { return with(&Operand::type, new_type); }
  Operand with_stride(unsigned bytes) const { return with(&Operand::stride, bytes); }
  Operand with_extent(unsigned bytes) const { return with(&Operand::extent, bytes); }
  Operand plus_bytes(unsigned bytes) const { return with(&Operand::offset, offset + bytes); }
  Operand from_lane(unsigned lane) const { return plus_bytes(lane * stride); }
  Operand lane(unsigned lane) const { return from_lane(lane).with_stride(0); }
  /// The nth part of each element.
  Operand part(Type part_type, unsigned n) const;
  Operand negated() const;

 private:
  template <typename Field, typename New>
  Operand with(Field Operand::* field, New new_value) const {
    Operand copy = *this;
    copy.*field = static_cast<Field>(new_value);
    return copy;
  }
};

inline Operand region(ValueId value, Type type, unsigned stride) {
  return {Operand::Kind::Value, type, static_cast<uint8_t>(stride), false, false, 0, 0, value};
}
/// `bits` are cut to the type. There are no byte immediates, so a byte is extended to a word.
Operand literal(Type type, uint64_t bits);
inline Operand no_destination(Type type) { return {.type = type}; }
Type integer_type(unsigned bytes, bool is_signed = false);

/// The channels that an instruction runs on. Emission splits it as the hardware needs.
struct Lanes {
  uint8_t count = 1;
  uint8_t first = 0;
  bool no_mask = true;

  bool operator==(const Lanes&) const = default;
};

inline constexpr Lanes kScalarLane{};
constexpr Lanes active_lanes(unsigned count) { return {static_cast<uint8_t>(count), 0, false}; }
constexpr Lanes all_lanes(unsigned count) { return {static_cast<uint8_t>(count), 0, true}; }

enum class Kind : uint8_t {
  Alu,   ///< `opcode`.
  Send,  ///< (payload, second payload, binding table index if known only at run time)
  // Sequences through a0, the accumulator or cr0, which stay whole until emission.
  Indirect,        ///< (bytes, byte offset in them)
  MultiplyHigh,    ///< (a, b)
  SetFloatMode,    ///< (bits to set in cr0)
  SetSharedIndex,  ///< (the word of r0 that tells sr0.1 which shared memory is the workgroup's)
  Wait,            ///< For the barrier; with a source, for the reply that is written there.
  EndOfThread,     ///< (r0)
  Undefined,       ///< Starts a value's life without writing it.
  Keep,            ///< Holds its sources alive, in tests.
  // The structure, as in the Gen IR. Each ends a block.
  If,
  Else,
  EndIf,
  Loop,
  Break,
  EndLoop,
};

/// Accesses to different kinds of memory may pass each other.
enum Memory : uint8_t {
  kGlobalMemory = 1,
  kSharedMemory = 2,
  kScratchMemory = 4,
  /// Buffers that the shader declares it only reads. Programs do bind the same memory as their
  /// output, so such a load may pass an earlier store, but a later store may not pass it.
  kInputMemory = 8,
  kAllMemory = 15,
  /// No barrier orders spills, and each slot is a memory of its own.
  kSpillMemory = 16,
};
inline constexpr unsigned kMemoryKinds = 4;

struct Instruction {
  Kind kind = Kind::Alu;
  Opcode opcode = Opcode::Mov;
  Lanes lanes;
  bool saturate = false;
  bool predicated = false;
  bool invert_predicate = false;
  /// On a marker: the lanes may take different ways through its `if` or loop.
  bool divergent = false;
  hw::Condition condition = hw::Condition::None;
  hw::MathFunction math = hw::MathFunction::None;
  uint8_t reads = 0;   ///< Memory bits.
  uint8_t writes = 0;  ///< Memory bits.
  /// Read by the predicate, or written by the condition.
  ValueId flag = 0;
  uint32_t line = 0;
  hw::SendFields send;
  Operand dst;
  std::array<Operand, 3> src;

  bool is(Opcode wanted) const { return kind == Kind::Alu && opcode == wanted; }
  bool has(unsigned properties) const {
    return kind == Kind::Alu && hw::info(opcode).has(properties);
  }
  bool is_marker() const { return kind >= Kind::If; }
  bool is_three_source() const { return kind == Kind::Alu && hw::info(opcode).sources == 3; }
  bool writes_flag() const { return flag != 0 && !predicated; }
  bool has_side_effects() const {
    return writes != 0 || (kind >= Kind::SetFloatMode && kind != Kind::Undefined);
  }
  /// A `mov` that does nothing but what its source's type and modifiers say.
  bool is_plain_move() const { return is(Opcode::Mov) && !saturate && flag == 0; }
  bool is_raw_copy() const {
    return is_plain_move() && dst.type == src[0].type && !src[0].has_modifiers();
  }
};

struct Program {
  std::vector<Instruction> instructions;
  std::vector<Value> values{Value{}};
  uint32_t simd_width = 8;
  /// What r0 held at the start. The thread's last message must send it from one of the last
  /// registers, so it is copied there first.
  ValueId header = 0;
  /// Constants that are needed in registers arrive with the thread, just before its indices.
  ValueId constant_pool = 0;
  uint32_t constant_capacity = 0;
  std::vector<uint32_t> constants;
  ValueId local_indices = 0;
  /// A thread's scratch space holds spills first, then private memory.
  uint32_t spill_bytes = 0;
  /// Spills past the largest scratch space go on in further pages of that size, this many bytes
  /// apart. Each page lies after the previous one of every thread.
  uint32_t scratch_page_stride = 0;
  uint32_t spills = 0;
  uint32_t fills = 0;

  ValueId add(const Value& value) {
    values.push_back(value);
    return static_cast<ValueId>(values.size() - 1);
  }
  const Value& value_of(const Operand& operand) const { return values[operand.value]; }
  bool is_general(const Operand& operand) const {
    return operand.is_value() && !value_of(operand).is_flag;
  }
  /// Erases the instructions whose entry in `doomed` is set.
  void erase(const std::vector<bool>& doomed);
};

/// Calls `visit` with the destination and each source that lies in a value.
template <typename Inst, typename Visit>
void for_each_value_operand(Inst& inst, Visit visit) {
  for (auto& source : inst.src) {
    if (source.is_value()) visit(source);
  }
  if (inst.dst.is_value()) visit(inst.dst);
}

}  // namespace genvk::codegen
