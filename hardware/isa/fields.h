// Where each field of a full-size instruction lies, for the encoder, decoder and compactor alike.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>

#include "hardware/isa/encoding.h"

namespace genvk::hw::fields {

/// Inclusive, as the manuals write them, and at most 63 wide.
struct Bits {
  uint8_t high, low;

  constexpr unsigned width() const { return high + 1 - low; }
  constexpr uint64_t ones() const { return (uint64_t{1} << width()) - 1; }
  /// No field straddles the two halves of an instruction.
  constexpr uint64_t get(const NativeInstruction& native) const {
    return native[low / 64] >> low % 64 & ones();
  }
  /// The bits must still be zero.
  constexpr void put(NativeInstruction& native, uint64_t value) const {
    native[low / 64] |= (value & ones()) << low % 64;
  }
};

/// Reads as zero and ignores writes.
inline constexpr Bits kAbsent{0, 1};

/// Gen7.5 shares the layout of Gen7, and Gen9 that of Gen8.
enum class Layout : uint8_t { Gen7, Gen8 };

constexpr Layout layout_of(const Traits& traits) {
  return traits.gen >= Gen::Gen8 ? Layout::Gen8 : Layout::Gen7;
}

struct Field {
  Bits gen7, gen8 = gen7;

  constexpr Bits in(Layout layout) const { return layout == Layout::Gen8 ? gen8 : gen7; }
};

// clang-format off

// Common to all instructions.          Gen7      Gen8, if it differs
inline constexpr Field kOpcode         {{ 6,  0}};
inline constexpr Field kAlign16        {{ 8,  8}};
inline constexpr Field kNoMask         {{ 9,  9}, {34, 34}};
inline constexpr Field kNoDepClear     {{10, 10}, { 9,  9}};
inline constexpr Field kNoDepCheck     {{11, 11}, {10, 10}};
inline constexpr Field kNibble         {{47, 47}, {11, 11}};
inline constexpr Field kQuarter        {{13, 12}};
inline constexpr Field kThreadControl  {{15, 14}};
inline constexpr Field kPredicate      {{19, 16}};
inline constexpr Field kInvertPredicate{{20, 20}};
inline constexpr Field kExecSize       {{23, 21}};
inline constexpr Field kFunction       {{27, 24}};  // Condition, math function or shared function.
inline constexpr Field kAccumulatorWrite{{28, 28}};  // On a branch, the branch control.
inline constexpr Field kCompacted      {{29, 29}};
inline constexpr Field kBreakpoint     {{30, 30}};
inline constexpr Field kSaturateResult {{31, 31}};
inline constexpr Field kFlag           {{90, 89}, {33, 32}};

/// An operand of an instruction with at most two sources. In Align16, `select_low` and
/// `select_high` (a swizzle or write mask) replace the low sub-register bits and the row shape.
/// An indirect operand has an address in place of its register and sub-register.
struct OperandFields {
  Field file, type, reg, subreg, horizontal, indirect;
  Field address_subreg, address_offset, address_sign;
  Field select_low;
  Field select_high{kAbsent}, width{kAbsent}, vertical{kAbsent};
  Field absolute{kAbsent}, negate{kAbsent};
};

inline constexpr OperandFields kDst{
    .file           {{ 33,  32}, { 36,  35}},
    .type           {{ 36,  34}, { 40,  37}},
    .reg            {{ 60,  53}},
    .subreg         {{ 52,  48}},
    .horizontal     {{ 62,  61}},
    .indirect       {{ 63,  63}},
    .address_subreg {{ 60,  58}, { 60,  57}},
    .address_offset {{ 56,  48}},
    .address_sign   {{ 57,  57}, { 47,  47}},
    .select_low     {{ 51,  48}},
};
inline constexpr OperandFields kSrc0{
    .file           {{ 38,  37}, { 42,  41}},
    .type           {{ 41,  39}, { 46,  43}},
    .reg            {{ 76,  69}},
    .subreg         {{ 68,  64}},
    .horizontal     {{ 81,  80}},
    .indirect       {{ 79,  79}},
    .address_subreg {{ 76,  74}, { 76,  73}},
    .address_offset {{ 72,  64}},
    .address_sign   {{ 73,  73}, { 95,  95}},
    .select_low     {{ 67,  64}},
    .select_high    {{ 83,  80}},
    .width          {{ 84,  82}},
    .vertical       {{ 88,  85}},
    .absolute       {{ 77,  77}},
    .negate         {{ 78,  78}},
};
inline constexpr OperandFields kSrc1{
    .file           {{ 43,  42}, { 90,  89}},
    .type           {{ 46,  44}, { 94,  91}},
    .reg            {{108, 101}},
    .subreg         {{100,  96}},
    .horizontal     {{113, 112}},
    .indirect       {{111, 111}},
    .address_subreg {{108, 106}, {108, 105}},
    .address_offset {{104,  96}},
    .address_sign   {{105, 105}, {121, 121}},
    .select_low     {{ 99,  96}},
    .select_high    {{115, 112}},
    .width          {{116, 114}},
    .vertical       {{120, 117}},
    .absolute       {{109, 109}},
    .negate         {{110, 110}},
};
inline constexpr Field kImmediate      {{127,  96}};  // A 64-bit one is the whole high half.

// Branches.
inline constexpr Field kJumpJip        {{111,  96}, {127,  96}};
inline constexpr Field kJumpUip        {{127, 112}, { 95,  64}};

// Sends.
inline constexpr Field kDescriptor     {{126,  96}};
inline constexpr Field kEndOfThread    {{127, 127}};
/// With split sends, bits 31:16 of a plain send's extended descriptor displace its regions.
inline constexpr std::array<Field, 4> kExtendedNibbles{{{{67, 64}}, {{83, 80}}, {{88, 85}}, {{94, 91}}}};

// Split sends.
inline constexpr Field kSplitDstFile           {kAbsent, {35, 35}};
inline constexpr Field kSplitSrc1File          {kAbsent, {36, 36}};
inline constexpr Field kSplitSrc1Reg           {kAbsent, {51, 44}};
inline constexpr Field kSplitIndirectExtended  {kAbsent, {61, 61}};
inline constexpr Field kSplitSrc1Length        {kAbsent, {67, 64}};
inline constexpr Field kSplitIndirectDescriptor{kAbsent, {77, 77}};
inline constexpr Field kSplitExtendedSubreg    {kAbsent, {82, 80}};
inline constexpr Field kSplitExtendedHigh      {kAbsent, {95, 80}};

// Three-source instructions. Sub-registers count dwords.
inline constexpr Field kTernaryFlag      {{34, 33}, {33, 32}};
inline constexpr Field kTernarySourceType{{43, 42}, {45, 43}};
inline constexpr Field kTernaryDstType   {{45, 44}, {48, 46}};
inline constexpr Field kTernaryWriteMask {{52, 49}};
inline constexpr Field kTernaryDstSubreg {{55, 53}};
inline constexpr Field kTernaryDstReg    {{63, 56}};

/// With mixed floats, `half` gives the later sources a precision of their own, and `odd_word`
/// refines the sub-register.
struct TernarySourceFields {
  Field replicate, swizzle, subreg, reg, absolute, negate, odd_word, half;
};
inline constexpr std::array<TernarySourceFields, 3> kTernarySources{{
    {{{ 64,  64}}, {{ 72,  65}}, {{ 75,  73}}, {{ 83,  76}}, {{36, 36}, {37, 37}}, {{37, 37}, {38, 38}},
     {kAbsent, { 84,  84}}, {kAbsent}},
    {{{ 85,  85}}, {{ 93,  86}}, {{ 96,  94}}, {{104,  97}}, {{38, 38}, {39, 39}}, {{39, 39}, {40, 40}},
     {kAbsent, {105, 105}}, {kAbsent, {36, 36}}},
    {{{106, 106}}, {{114, 107}}, {{117, 115}}, {{125, 118}}, {{40, 40}, {41, 41}}, {{41, 41}, {42, 42}},
     {kAbsent, {126, 126}}, {kAbsent, {35, 35}}},
}};

// The type that each code stands for. Gen7 has the first eight, or four for three sources.
inline constexpr std::array kRegisterTypes{
    Type::UD, Type::D, Type::UW, Type::W, Type::UB, Type::B, Type::DF, Type::F,
    Type::UQ, Type::Q, Type::HF};
inline constexpr std::array kImmediateTypes{
    Type::UD, Type::D, Type::UW, Type::W, Type::UV, Type::VF, Type::V, Type::F,
    Type::UQ, Type::Q, Type::DF, Type::HF};
inline constexpr std::array kTernaryTypes{Type::F, Type::D, Type::UD, Type::DF, Type::HF};

// clang-format on

inline constexpr unsigned kAddressPerRowCode = 15;

/// Null if no instruction of this generation has these opcode bits.
constexpr const OpcodeInfo* find_opcode(unsigned bits, Gen gen) {
  for (const OpcodeInfo& opcode : kOpcodes) {
    if (opcode.bits == bits && opcode.exists_on(gen)) return &opcode;
  }
  return nullptr;
}

/// `jmpi` and the calls hold their distance as a dword immediate, the other branches in fields.
constexpr bool jumps_by_immediate(Opcode opcode) {
  return opcode == Opcode::Jmpi || opcode == Opcode::Call || opcode == Opcode::Calla;
}

/// Ivy Bridge's `jmpi` has a signed word in the low half of its immediate, and zero in the rest.
constexpr bool has_word_index(Opcode opcode, Gen gen) {
  return opcode == Opcode::Jmpi && gen == Gen::Gen7;
}

/// The bytes that one unit of an encoded jump distance stands for.
constexpr int jump_unit(Opcode opcode, Gen gen) {
  if (gen == Gen::Gen7) return 8;
  return gen == Gen::Gen75 && !jumps_by_immediate(opcode) ? 8 : 1;
}

/// The bytes that a distance in the JIP or UIP field reaches in each direction.
constexpr int64_t reach_of(Opcode opcode, const Traits& traits) {
  return int64_t{jump_unit(opcode, traits.gen)} << (kJumpJip.in(layout_of(traits)).width() - 1);
}

/// Whether a branch's distances fit their fields.
constexpr bool is_within_reach(const Instruction& branch, const Traits& traits) {
  if (jumps_by_immediate(branch.opcode) && !has_word_index(branch.opcode, traits.gen)) return true;
  const int64_t reach = reach_of(branch.opcode, traits);
  const int64_t jip = branch.jip - (branch.opcode == Opcode::Jmpi ? int{kInstructionBytes} : 0);
  return -reach <= jip && jip < reach && -reach <= branch.uip && branch.uip < reach;
}

constexpr bool has_uip(Opcode opcode, Layout layout) {
  return info(opcode).has(kUip) && (opcode != Opcode::Else || layout == Layout::Gen8);
}

constexpr bool are_disjoint(Layout layout, std::initializer_list<Field> fields) {
  std::array<bool, 128> used{};
  for (const Field& field : fields) {
    for (unsigned bit = field.in(layout).low; bit <= field.in(layout).high; ++bit) {
      if (used[bit]) return false;
      used[bit] = true;
    }
  }
  return true;
}

constexpr bool direct_fields_are_disjoint(Layout layout) {
  return are_disjoint(
      layout, {kOpcode,         kAlign16,        kNoMask,           kNoDepClear, kNoDepCheck,
               kNibble,         kQuarter,        kThreadControl,    kPredicate,  kInvertPredicate,
               kExecSize,       kFunction,       kAccumulatorWrite, kCompacted,  kBreakpoint,
               kSaturateResult, kFlag,           kDst.file,         kDst.type,   kDst.reg,
               kDst.subreg,     kDst.horizontal, kDst.indirect,     kSrc0.file,  kSrc0.type,
               kSrc0.reg,       kSrc0.subreg,    kSrc0.horizontal,  kSrc0.width, kSrc0.vertical,
               kSrc0.indirect,  kSrc0.absolute,  kSrc0.negate,      kSrc1.file,  kSrc1.type,
               kImmediate});
}
static_assert(direct_fields_are_disjoint(Layout::Gen7) && direct_fields_are_disjoint(Layout::Gen8));

}  // namespace genvk::hw::fields
