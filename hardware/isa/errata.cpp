#include "hardware/isa/errata.h"

#include <algorithm>

namespace genvk::hw {
namespace {

constexpr unsigned kFlagBits = 16;

/// The flags that hold `count` bits from bit `first`, counted from the start of f0.
FlagSet flags_holding(unsigned first, unsigned count) {
  return (2U << (first + count - 1) / kFlagBits) - (1U << first / kFlagBits);
}

FlagSet flags_of_channels(const Instruction& inst, unsigned channels) {
  return flags_holding(inst.flag * kFlagBits + inst.channel_offset / channels * channels, channels);
}

FlagSet flags_named_by(const Operand& operand) {
  if (!operand.is(Arf::Flag)) return 0;
  return flags_holding((operand.reg & 1) * 2 * kFlagBits + 8 * operand.subreg,
                       8 * size_of(operand.type));
}

}  // namespace

FlagSet flags_read(const Instruction& inst) {
  FlagSet flags = flags_named_by(inst.src[0]);
  if (inst.predicate != Predicate::None) {
    const unsigned group = inst.predicate >= Predicate::Any32H ? 32 : 1;
    flags |= flags_of_channels(inst, std::max<unsigned>(inst.exec_size, group));
  }
  return flags;
}

FlagSet flags_written(const Instruction& inst) {
  const bool only_selects = inst.opcode == Opcode::Sel || inst.opcode == Opcode::Csel;
  if (inst.condition == Condition::None || only_selects) return flags_named_by(inst.dst);
  return flags_named_by(inst.dst) | flags_of_channels(inst, inst.exec_size);
}

bool needs_low_lanes(const Instruction& inst, const Traits& traits) {
  const Operand& words = inst.src[1];
  return traits.workarounds.word_source_needs_low_lanes && inst.exec_size == 16 && words.is_grf() &&
         size_of(words.type) == 2 && words.region.element(8) == 8 && !inst.has(kSend) &&
         inst.dst.region.horizontal * size_of(inst.dst.type) == 4;
}

}  // namespace genvk::hw
