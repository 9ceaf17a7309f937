// Chooses among the free places of a range, so that the code runs with few stalls. In order:
//
//   1. The place of the other side of a copy. Emission then leaves the copy out.
//   2. Registers that stay idle for a while before and after the range. A write to them need not
//      wait for an earlier write, or for a message that still reads them, and the schedule after
//      allocation is free to move it.
//   3. Another bank than that of the other factor of a multiply-add.
//   4. The lowest place, which keeps the free registers together.
//
// Rules 2 and 3 scatter values over the file. So under high pressure they give way, except for
// short ranges, which are placed last and hinder little.
#include <algorithm>

#include "codegen/registers/assign/assignment.h"

namespace genvk::codegen {

namespace {

/// The idle points to look for: about the time that a message takes to read its payload, or else
/// the latency of arithmetic.
constexpr uint32_t kLongIdle = read_point(8);
constexpr uint32_t kShortIdle = read_point(4);
/// A range is short if its length in points times its registers is at most this.
constexpr uint32_t kShortArea = 2 * read_point(16);

/// Bits 0 and 6 of a register's number select one of the file's four banks. The last two sources of
/// a three-source instruction are read together unless they lie in one bank
/// (docs/internals/timing.md).
constexpr RegisterSet bank_of(uint32_t reg) {
  return RegisterSet{0x5555555555555555} << (reg & 0x41);
}

}  // namespace

Preferences::Preferences(const Assignment& assignment)
    : assignment_(assignment),
      crowded_(assignment.intervals, kCrowdedRegisters),
      partners_(assignment.program.values.size()) {
  const auto partner = [](const Operand& own, const Operand& other) {
    return Partner{other.value, static_cast<uint16_t>(own.offset / kRegisterBytes),
                   static_cast<uint16_t>(other.offset / kRegisterBytes)};
  };
  const auto add_factor = [&](const Operand& own, const Operand& other) {
    auto& [first, last] = partners_[own.value].factors;
    (first.value == 0 ? first : last) = partner(own, other);
  };
  for (const Instruction& inst : assignment.program.instructions) {
    const auto& [a, b, c] = inst.src;
    if (c && inst.is_three_source() && b.value != c.value) {
      add_factor(b, c);
      add_factor(c, b);
    } else if (inst.is_raw_copy() && a.stride != 0 && a.stride == inst.dst.stride &&
               a.offset % kRegisterBytes == inst.dst.offset % kRegisterBytes) {
      partners_[a.value].copy = partner(a, inst.dst);
      partners_[inst.dst.value].copy = partner(inst.dst, a);
    }
  }
}

uint32_t Preferences::register_of(const Partner& partner) const {
  return assignment_.program.values[partner.value].address / kRegisterBytes +
         partner.other_register;
}

/// The free places that best obey rule 2.
RegisterSet Preferences::calm_starts(const Shape& shape) const {
  if (const RegisterSet starts = assignment_.idle_starts(shape, kLongIdle)) return starts;
  if (const RegisterSet starts = assignment_.free_starts(shape, kShortIdle)) return starts;
  return assignment_.free_starts(shape);
}

std::optional<uint32_t> Preferences::choose(Range range, const Shape& shape) const {
  // Partners are known by the first ranges of their values.
  const auto is_known = [&](const Partner& partner) {
    return range.access == 0 && assignment_.is_placed[partner.value];
  };
  const auto& [copy, factors] = partners_[range.value];
  if (is_known(copy)) {
    const RegisterSet same = RegisterSet{1} << register_of(copy) >> copy.own_register;
    if ((same & assignment_.free_starts(shape)) != 0) return lowest_register(same);
  }

  const auto [first, last] = shape.hull;
  const bool is_short = (last - first) * shape.spans.size() <= kShortArea;
  const bool packs_tightly = !is_short && crowded_.between_points(first, last);
  RegisterSet free = packs_tightly ? assignment_.free_starts(shape) : calm_starts(shape);
  if (free == 0) return {};
  const auto prefer = [&](RegisterSet starts) {
    if ((free & starts) != 0) free &= starts;
  };
  // A place that another range has just left, or is about to take, leaves no useless gap.
  if (packs_tightly) prefer(~assignment_.free_starts(shape, 2));
  for (const Partner& factor : factors) {
    if (!packs_tightly && is_known(factor))
      prefer(~(bank_of(register_of(factor)) >> factor.own_register));
  }
  return lowest_register(free);
}

}  // namespace genvk::codegen
