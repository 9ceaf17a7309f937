// Live intervals and register pressure, which sinking, scheduling, spilling and assignment share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <vector>

#include "codegen/machine/program.h"

namespace genvk::codegen {

inline constexpr uint32_t kDwordsPerRegister = kRegisterBytes / 4;

/// Intervals are measured in program points. Instruction i reads at point 2i and writes at 2i + 1.
constexpr uint32_t read_point(size_t instruction) { return 2 * instruction; }
constexpr uint32_t write_point(size_t instruction) { return 2 * instruction + 1; }

/// The last point at which an instruction needs `source`: its read point if the destination may
/// reuse the source's registers, and otherwise its write point.
uint32_t last_needed_point(const Program& program, size_t instruction, const Operand& source);

/// Numbers the virtual registers ("vregs") of a program. A value has one vreg for each 32-byte
/// register that it covers. So a scalar has one, and a flag, whose size is 0, has none.
class VirtualRegisters {
 public:
  using Range = std::ranges::iota_view<uint32_t, uint32_t>;

  explicit VirtualRegisters(const Program& program);

  uint32_t count() const { return first_.back(); }
  uint32_t first_of(ValueId value) const { return first_[value]; }
  Range of(ValueId value) const { return Range(first_[value], first_[value + 1]); }
  /// The vregs that `lanes` of the operand touch. There are none if it is not a value.
  Range of(const Operand& operand, Lanes lanes) const {
    const uint32_t base = first_[operand.value];
    const uint32_t end = std::min(base + registers_for(operand.offset + operand.span(lanes.count)),
                                  first_[operand.value + 1]);
    return Range(std::min(base + operand.offset / kRegisterBytes, end), end);
  }

 private:
  /// The first vreg of each value, and then the number of vregs.
  std::vector<uint32_t> first_;
};

/// The bytes that each vreg of the value occupies.
constexpr uint32_t vreg_bytes(const Value& value) {
  return std::min<uint32_t>(value.size, kRegisterBytes);
}

/// One interval for each vreg, without holes, and with both ends inclusive. Each vreg of a value
/// begins at its own first write, and ends at its own last use.
struct Intervals {
  explicit Intervals(const Program& program);

  /// The start of a value that no instruction names.
  static constexpr uint32_t kUnused = ~0U;

  VirtualRegisters vregs;
  /// The first point of each value.
  std::vector<uint32_t> start;
  /// For each value, whether it is used after a divergent loop in which it is first written.
  std::vector<bool> escapes_loop;
  /// The first and the last point of each vreg.
  std::vector<uint32_t> begin;
  std::vector<uint32_t> end;
  /// For each instruction, the bytes that are live at its read or write point, whichever are more.
  std::vector<uint32_t> pressure;
  /// The maximum of `pressure`.
  uint32_t peak = 0;

  /// The last point of the value's longest-lived vreg.
  uint32_t last_end(ValueId value) const;
};

/// Says in constant time whether a stretch of code has high pressure anywhere.
class HighPressure {
 public:
  /// Pressure is high where more than `registers` are live.
  HighPressure(const Intervals& intervals, uint32_t registers);

  /// Whether it is at any instruction from `begin` to before `end`.
  bool within(uint32_t begin, uint32_t end) const { return before_[end] != before_[begin]; }
  /// The same between two program points, inclusive.
  bool between_points(uint32_t first, uint32_t last) const {
    return within(first / 2, last / 2 + 1);
  }

 private:
  /// For each instruction, how many earlier ones have high pressure.
  std::vector<uint32_t> before_;
};

}  // namespace genvk::codegen
