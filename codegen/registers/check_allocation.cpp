// A symbolic run of the assigned program, which shares no analysis with the allocator. It tracks
// which value each dword of the register file holds: for the running lanes, and for each group of
// lanes that waits at an `else`, an `endif` or a loop's exit while the others overwrite registers.
#include <fmt/format.h>

#include <map>
#include <stdexcept>

#include "codegen/passes.h"

namespace genvk::codegen {

namespace {

/// By dword: the value that it holds. Empty where no lane can be.
using Contents = std::vector<ValueId>;
constexpr ValueId kGarbage = 0;

/// Returns whether `into` changed.
bool meet(Contents& into, const Contents& other) {
  if (other.empty() || into == other) return false;
  if (into.empty()) {
    into = other;
    return true;
  }
  bool changed = false;
  for (size_t dword = 0; dword < into.size(); ++dword) {
    if (into[dword] == other[dword] || into[dword] == kGarbage) continue;
    into[dword] = kGarbage;
    changed = true;
  }
  return changed;
}

class AllocationChecker {
 public:
  explicit AllocationChecker(const Program& program)
      : program_(program), written_end_(program.values.size()) {}

  /// Knowledge only shrinks, so a fault in any round is a fault in the last.
  void run() {
    do {
      changed_ = false;
      running_.assign(hw::kRegisterCount * kRegisterBytes / 4, kGarbage);
      for (ValueId id = 1; id < program_.values.size(); ++id) {
        const Value& value = program_.values[id];
        if (value.definition == Definition::Arrives)
          write(id, {value.address / 4U, (value.address + value.size) / 4U});
      }
      for (position_ = 0; position_ < program_.instructions.size(); ++position_) {
        const Instruction& inst = program_.instructions[position_];
        if (inst.is_marker()) {
          follow(inst);
        } else if (!running_.empty()) {
          execute(inst);
        }
      }
    } while (changed_);
  }

 private:
  struct Loop {
    Contents header;
    Contents exit;
  };
  struct Open {
    /// The lanes that are not running. They see the others' writes only if they diverged.
    Contents waiting;
    bool divergent = false;
    Loop* loop = nullptr;
  };

  /// The dwords of the value, in the registers that the operand touches.
  std::pair<unsigned, unsigned> dwords(const Operand& operand, Lanes lanes) const {
    const Value& value = program_.value_of(operand);
    const unsigned first = operand.offset / kRegisterBytes * kRegisterBytes;
    const unsigned end = operand.offset + operand.span(lanes.count);
    const unsigned last = std::min<unsigned>(value.size, registers_for(end) * kRegisterBytes);
    if (end > value.size || value.address % value.alignment != 0 ||
        value.address + last > 4 * running_.size()) {
      fail(operand, "lies outside its place");
    }
    return {(value.address + first) / 4, (value.address + last) / 4};
  }

  void write(ValueId value, std::pair<unsigned, unsigned> range) {
    written_end_[value] = std::max(written_end_[value], range.second);
    for (unsigned dword = range.first; dword < range.second; ++dword) {
      running_[dword] = value;
      for (Open& open : open_) {
        if (open.divergent && !open.waiting.empty() && open.waiting[dword] != value)
          open.waiting[dword] = kGarbage;
      }
    }
  }

  void execute(const Instruction& inst) {
    for (const Operand& source : inst.src) {
      if (!program_.is_general(source)) continue;
      auto [first, last] = dwords(source, inst.lanes);
      // A message of one lane leaves the second register of its 64-bit addresses unwritten.
      if (inst.kind == Kind::Send && inst.lanes.count == 1 && written_end_[source.value] > first)
        last = std::min(last, written_end_[source.value]);
      for (unsigned dword = first; dword < last; ++dword) {
        if (running_[dword] != source.value) fail(source, "may have been overwritten");
      }
      if (program_.is_general(inst.dst)) check_overlap(inst, source);
    }
    if (program_.is_general(inst.dst)) write(inst.dst.value, dwords(inst.dst, inst.lanes));
  }

  /// A destination may lie on another value that it reads only lane for lane.
  void check_overlap(const Instruction& inst, const Operand& source) const {
    const unsigned from = program_.value_of(source).address + source.offset;
    const unsigned to = program_.value_of(inst.dst).address + inst.dst.offset;
    const bool overlaps =
        from < to + inst.dst.span(inst.lanes.count) && to < from + source.span(inst.lanes.count);
    const bool lane_for_lane = inst.kind == Kind::Alu && source.stride == inst.dst.stride &&
                               (source.stride == 0 || from / source.stride == to / source.stride);
    if (overlaps && !lane_for_lane && source.value != inst.dst.value)
      fail(source, "overlaps the destination");
  }

  void follow(const Instruction& marker) {
    switch (marker.kind) {
      case Kind::If: open_.push_back({running_, marker.divergent}); break;
      case Kind::Else: std::swap(running_, open_.back().waiting); break;
      case Kind::EndIf:
        meet(running_, open_.back().waiting);
        open_.pop_back();
        break;
      case Kind::Loop: {
        Loop& loop = loops_[position_];
        meet(loop.header, running_);
        running_ = loop.header;
        open_.push_back({loop.exit, marker.divergent, &loop});
        break;
      }
      case Kind::Break:
        meet(std::find_if(open_.rbegin(), open_.rend(), [](const Open& open) { return open.loop; })
                 ->waiting,
             running_);
        break;
      default: {
        Loop& loop = *open_.back().loop;
        changed_ |= meet(loop.header, running_);
        changed_ |= meet(loop.exit, open_.back().waiting);
        running_ = loop.exit;
        open_.pop_back();
        break;
      }
    }
  }

  [[noreturn]] void fail(const Operand& operand, const char* fault) const {
    throw std::logic_error(fmt::format("register allocation: %{} {} at instruction {}",
                                       operand.value, fault, position_));
  }

  const Program& program_;
  /// By value: the dword after the last that has been written.
  std::vector<unsigned> written_end_;
  size_t position_ = 0;
  Contents running_;
  std::vector<Open> open_;
  std::map<size_t, Loop> loops_;
  bool changed_ = false;
};

}  // namespace

void check_allocation(const Program& program) { AllocationChecker(program).run(); }

}  // namespace genvk::codegen
