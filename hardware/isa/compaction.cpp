// Converts between the 128-bit form of an instruction and its 64-bit compact form.
//
// A compact instruction copies some fields of the full one. It replaces each group of other fields
// by an index into a table of common values that the hardware holds. For example, the sub-register
// numbers of all three operands, 15 bits together, become one 5-bit index.
//
// To compact, each group is looked up by a perfect hash that is found at compile time. The hash
// gives some index even for a value that the table lacks, and no field's range is checked. Instead
// the result is expanded again, and is taken only if it gives back the very same 128 bits.

#include "hardware/isa/encoding.h"
#include "hardware/isa/fields.h"

namespace genvk::hw {
namespace {

using namespace fields;

/// A field that both forms hold.
struct CopiedField {
  Bits compact, native;
};

/// A group of fields and its table. Each value of the table is the fields' bits concatenated, with
/// the first field highest.
template <size_t kFields, size_t kValues>
class IndexedGroup {
 public:
  constexpr IndexedGroup(Bits index, const Bits (&fields)[kFields],
                         const std::array<uint64_t, kValues>& values)
      : index_(index) {
    unsigned shift = 0;
    for (size_t field = kFields; field-- > 0; shift += fields[field].width()) {
      fields[field].put(mask_, ~uint64_t{0});
      for (size_t i = 0; i < kValues; ++i) fields[field].put(patterns_[i], values[i] >> shift);
    }
    while (!fill_slots()) multiplier_ = multiplier_ * kGoldenRatio + 2;
  }

  /// Writes the only index that can match. The caller finds out if it does by expanding.
  void compact(const NativeInstruction& native, NativeInstruction& compacted) const {
    index_.put(compacted, slots_[hash(native)]);
  }

  void expand(const NativeInstruction& compacted, NativeInstruction& native) const {
    const NativeInstruction& pattern = patterns_[index_.get(compacted)];
    native[0] |= pattern[0];
    native[1] |= pattern[1];
  }

 private:
  static constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

  constexpr uint8_t hash(const NativeInstruction& native) const {
    const uint64_t key = (native[0] & mask_[0]) + (native[1] & mask_[1]) * kGoldenRatio;
    return (key ^ key >> 32) * multiplier_ >> 56;
  }

  /// Fills the hash table. Returns false if two values collide under the current multiplier.
  constexpr bool fill_slots() {
    for (size_t i = 0; i < kValues; ++i) slots_[hash(patterns_[i])] = i;
    for (size_t i = 0; i < kValues; ++i) {
      if (slots_[hash(patterns_[i])] != i) return false;
    }
    return true;
  }

  Bits index_;
  NativeInstruction mask_{};
  uint64_t multiplier_ = kGoldenRatio;
  std::array<NativeInstruction, kValues> patterns_{};
  std::array<uint8_t, 256> slots_{};
};

using Table = std::array<uint64_t, 32>;

// The tables of the manuals' "EU Compact Instructions". A test compares each entry with iga64's.
// clang-format off
constexpr Table kControls{
    0x00002, 0x04000, 0x04001, 0x04002, 0x04003, 0x04004, 0x04005, 0x04007,
    0x04008, 0x04009, 0x0400d, 0x06000, 0x06001, 0x06002, 0x06003, 0x06004,
    0x06005, 0x06007, 0x06009, 0x0600d, 0x06010, 0x06100, 0x08000, 0x08002,
    0x08004, 0x08100, 0x16000, 0x16010, 0x18000, 0x18100, 0x28000, 0x28100};
constexpr Table kGen7Types{
    0x8001, 0x8020, 0x8021, 0x8061, 0x80bd, 0x82fd, 0x83a1, 0x83a5,
    0x83bd, 0x8421, 0x8c20, 0x8c21, 0x94a5, 0x9ca4, 0x9ca5, 0xf3bd,
    0xf79d, 0xf7bc, 0xf7bd, 0xffbc, 0x020c, 0x803d, 0x80a5, 0x8420,
    0x94a4, 0x9c84, 0xa509, 0xdfbd, 0xffbd, 0xbdac, 0xa528, 0xad28};
constexpr Table kGen8Types{
    0x40001, 0x40040, 0x40041, 0x400c1, 0x4015d, 0x405dd, 0x40741, 0x40745,
    0x4075d, 0x41041, 0x43040, 0x43041, 0x45145, 0x47144, 0x47145, 0x5c75d,
    0x5d71d, 0x5d75c, 0x5d75d, 0x5f75c, 0x0040c, 0x4005d, 0x40145, 0x41040,
    0x45144, 0x47104, 0x49209, 0x5775d, 0x5f75d, 0x4f34c, 0x49248, 0x4b248};
constexpr Table kSubregisters{
    0x0000, 0x0001, 0x0008, 0x000f, 0x0010, 0x0080, 0x0100, 0x0180,
    0x0200, 0x0210, 0x0280, 0x1000, 0x1001, 0x1081, 0x1082, 0x1083,
    0x1084, 0x1087, 0x1088, 0x108e, 0x108f, 0x1180, 0x11e8, 0x2000,
    0x2180, 0x3000, 0x3c87, 0x4000, 0x5000, 0x6000, 0x7000, 0x701c};
constexpr Table kRegions{
    0x000, 0x002, 0x010, 0x012, 0x018, 0x020, 0x028, 0x048,
    0x050, 0x070, 0x078, 0x300, 0x302, 0x308, 0x310, 0x312,
    0x320, 0x328, 0x338, 0x340, 0x342, 0x348, 0x350, 0x360,
    0x368, 0x370, 0x371, 0x378, 0x468, 0x469, 0x46a, 0x588};

constexpr IndexedGroup kGen7Control{{12, 8}, {{90, 89}, {31, 31}, {23, 8}}, kControls};
constexpr IndexedGroup kGen8Control{{12, 8}, {{33, 31}, {23, 12}, {10, 9}, {34, 34}, {8, 8}}, kControls};
constexpr IndexedGroup kGen7Type{{17, 13}, {{63, 61}, {46, 32}}, kGen7Types};
constexpr IndexedGroup kGen8Type{{17, 13}, {{63, 61}, {94, 89}, {46, 35}}, kGen8Types};
constexpr IndexedGroup kSubregister{{22, 18}, {{100, 96}, {68, 64}, {52, 48}}, kSubregisters};
constexpr IndexedGroup kSrc0Region{{34, 30}, {{88, 77}}, kRegions};
constexpr IndexedGroup kSrc1Region{{39, 35}, {{120, 109}}, kRegions};

constexpr auto kCopied = std::to_array<CopiedField>({
    {{ 6,  0}, kOpcode.gen8},
    {{ 7,  7}, kBreakpoint.gen8},
    {{23, 23}, kAccumulatorWrite.gen8},
    {{27, 24}, kFunction.gen8},
    {{47, 40}, kDst.reg.gen8},
    {{55, 48}, kSrc0.reg.gen8},
});
constexpr CopiedField kSrc1Reg{{63, 56}, kSrc1.reg.gen8};
/// An immediate is 13 bits, sign-extended. It takes the bits of the second source's fields.
constexpr CopiedField kImmediateLow{{63, 56}, {103, 96}};
constexpr CopiedField kImmediateHigh{{39, 35}, {108, 104}};
constexpr Bits kImmediateSign{108, 108};
constexpr Bits kImmediateExtension{127, 109};

constexpr IndexedGroup kTernaryControl{{9, 8}, {{34, 32}, {28, 8}},
    std::to_array<uint64_t>({0x806001, 0x006001, 0x008001, 0x008021})};
constexpr IndexedGroup kTernaryShape{{11, 10}, {{114, 107}, {93, 86}, {72, 65}, {55, 37}},
    std::to_array<uint64_t>({0x7272720f000, 0x7272720f002, 0x7272720f008, 0x7272720f020})};
/// Register numbers lose their top bit.
constexpr auto kTernaryCopied = std::to_array<CopiedField>({
    {{ 6,  0}, kOpcode.gen8},
    {{18, 12}, {62, 56}},
    {{28, 28}, kTernarySources[0].replicate.gen8},
    {{30, 30}, kBreakpoint.gen8},
    {{31, 31}, kSaturateResult.gen8},
    {{32, 32}, kTernarySources[1].replicate.gen8},
    {{33, 33}, kTernarySources[2].replicate.gen8},
    {{36, 34}, kTernarySources[0].subreg.gen8},
    {{39, 37}, kTernarySources[1].subreg.gen8},
    {{42, 40}, kTernarySources[2].subreg.gen8},
    {{49, 43}, {82, 76}},
    {{56, 50}, {103, 97}},
    {{63, 57}, {124, 118}},
});
// clang-format on

constexpr auto kIsThreeSource = [] {
  std::array<bool, 128> by_bits{};
  for (const OpcodeInfo& opcode : kOpcodes) by_bits[opcode.bits] = opcode.sources == 3;
  return by_bits;
}();

bool is_three_source(const NativeInstruction& either_form) {
  return kIsThreeSource[kOpcode.gen8.get(either_form)];
}

bool has_immediate(const NativeInstruction& native, Layout layout) {
  constexpr auto kImmediateFile = static_cast<uint64_t>(File::Immediate);
  return kSrc0.file.in(layout).get(native) == kImmediateFile ||
         kSrc1.file.in(layout).get(native) == kImmediateFile;
}

/// Compactor and Expander are the two directions in which the `transfer_` functions can run. The
/// compact form is held in the low half of a NativeInstruction.
struct Compactor {
  const NativeInstruction& native;
  NativeInstruction compacted{};

  void move(const CopiedField& field) { field.compact.put(compacted, field.native.get(native)); }
  void look_up(const auto& group) { group.compact(native, compacted); }
};

struct Expander {
  NativeInstruction compacted;
  NativeInstruction native{};

  void move(const CopiedField& field) { field.native.put(native, field.compact.get(compacted)); }
  void look_up(const auto& group) { group.expand(compacted, native); }
};

void transfer_three_source(auto& direction) {
#pragma GCC unroll 16
  for (const CopiedField& field : kTernaryCopied) direction.move(field);
  direction.look_up(kTernaryControl);
  direction.look_up(kTernaryShape);
}

/// Transfers all fields but those of the second source or the immediate.
void transfer_common(auto& direction, Layout layout) {
#pragma GCC unroll 16
  for (const CopiedField& field : kCopied) direction.move(field);
  direction.look_up(kSubregister);
  direction.look_up(kSrc0Region);
  if (layout == Layout::Gen8) {
    direction.look_up(kGen8Control);
    direction.look_up(kGen8Type);
  } else {
    direction.look_up(kGen7Control);
    direction.look_up(kGen7Type);
  }
}

/// Entry 10 of Gen7's sub-register table is a first source at byte 20 in the manual, and one at
/// byte 8 to Mesa's disassembler. So Mesa has never tried it on silicon.
bool has_disputed_subregisters(const NativeInstruction& native) {
  NativeInstruction compacted{};
  kSubregister.compact(native, compacted);
  return Bits{22, 18}.get(compacted) == 10;
}

void clear_immediate(NativeInstruction& native) { native[1] &= 0xffffffff; }

}  // namespace

[[gnu::flatten]] std::optional<NativeInstruction> expand(uint64_t compacted, const Traits& traits) {
  Expander expander{{compacted, 0}};
  NativeInstruction& native = expander.native;
  if (is_three_source(expander.compacted)) {
    if (!traits.three_source_compaction) return std::nullopt;
    transfer_three_source(expander);
    return native;
  }
  transfer_common(expander, layout_of(traits));
  if (has_immediate(native, layout_of(traits))) {
    clear_immediate(native);
    expander.move(kImmediateLow);
    expander.move(kImmediateHigh);
    kImmediateExtension.put(native, -kImmediateSign.get(native));
  } else {
    expander.move(kSrc1Reg);
    expander.look_up(kSrc1Region);
  }
  return native;
}

[[gnu::flatten]] std::optional<uint64_t> compact(const NativeInstruction& native,
                                                 const Traits& traits) {
  NativeInstruction input = native;
  Compactor compactor{input};
  kCompacted.gen8.put(compactor.compacted, 1);
  if (is_three_source(native)) {
    transfer_three_source(compactor);
  } else {
    if (has_immediate(native, layout_of(traits))) {
      compactor.move(kImmediateLow);
      compactor.move(kImmediateHigh);
      clear_immediate(input);  // Its low bits are not a sub-register.
    } else {
      compactor.move(kSrc1Reg);
      compactor.look_up(kSrc1Region);
    }
    if (layout_of(traits) == Layout::Gen7 && has_disputed_subregisters(input)) return std::nullopt;
    transfer_common(compactor, layout_of(traits));
  }
  if (expand(compactor.compacted[0], traits) != native) return std::nullopt;
  return compactor.compacted[0];
}

}  // namespace genvk::hw
