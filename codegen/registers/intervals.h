// When each value needs its registers.
#pragma once

#include <vector>

#include "codegen/machine/program.h"

namespace genvk::codegen {

/// Instruction i reads at point 2i and writes at 2i + 1.
constexpr uint32_t read_point(size_t instruction) { return 2 * instruction; }
constexpr uint32_t write_point(size_t instruction) { return 2 * instruction + 1; }

/// The point until which `inst` needs this source. An instruction that is split, or that spans two
/// registers, writes its first lanes before it reads its last. So a source may share a register
/// with the destination only if their lanes would coincide.
uint32_t last_needed_point(const Program& program, size_t instruction, const Operand& source);

/// A cell is one register of a value, or the whole of a smaller value.
class Cells {
 public:
  explicit Cells(const Program& program);

  struct Range {
    uint32_t first;
    uint32_t last;  ///< Exclusive.
  };
  uint32_t count() const { return first_.back(); }
  Range of(ValueId value) const { return {first_[value], first_[value + 1]}; }
  Range of(const Operand& operand, Lanes lanes) const {
    const uint32_t first = first_[operand.value];
    const uint32_t last = first + registers_for(operand.offset + operand.span(lanes.count));
    return {first + operand.offset / kRegisterBytes, std::min(last, first_[operand.value + 1])};
  }

 private:
  std::vector<uint32_t> first_;
};

/// Lives as intervals in the order of the code, which is the order in which a thread runs it when
/// its lanes diverge. So they hold for writes that ignore the mask, and for values whose lanes lie
/// differently. A value's cells start together, and each ends after its own last use.
struct Intervals {
  explicit Intervals(const Program& program);

  static constexpr uint32_t kUnused = ~0U;

  Cells cells;
  /// By value.
  std::vector<uint32_t> start;
  /// By value: whether it is read after a divergent loop that defines it.
  std::vector<bool> escapes_loop;
  /// By cell.
  std::vector<uint32_t> end;
  /// By instruction: the most bytes that are live while it runs.
  std::vector<uint32_t> pressure;
  uint32_t peak = 0;

  uint32_t last_end(ValueId value) const;
};

constexpr uint32_t cell_bytes(const Value& value) {
  return std::min<uint32_t>(value.size, kRegisterBytes);
}

}  // namespace genvk::codegen
