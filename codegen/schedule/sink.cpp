// Code sinking, to lower register pressure before the scheduler and the spiller see it.
//
// One backward walk gives each instruction an anchor: the instruction before which it will stand. A
// stable sort by anchor then makes the new order. Readers are anchored before their definitions, so
// a whole chain can follow its last instruction down.
//
// An instruction with a single-definition result and no side effect sinks towards its first reader,
// if it passes an instruction of high pressure on the way. It stays in its own arm or loop body. It
// does not pass a `break`, a write to one of its sources, or a store to memory that it reads.
//
// Invariant: its result is at least as large as the sources whose live ranges the move extends, so
// the pressure never rises. Here 32 bytes stay live across the crowded code, instead of 64:
//
//   %2:df = mov %1:f          (high pressure)
//   (high pressure)     =>    %2:df = mov %1:f
//   use %2                    use %2
#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "codegen/schedule/schedule.h"

namespace genvk::codegen {

namespace {

constexpr uint32_t kNever = ~0U;

class Sinker {
 public:
  Sinker(Program& program, const Intervals& intervals)
      : program_(program),
        instructions_(program.instructions),
        intervals_(intervals),
        first_read_(program.values.size(), kNever),
        next_write_(program.values.size(), kNever) {}

  void run() {
    index_instructions();
    std::vector<std::pair<uint32_t, uint32_t>> order;  // (anchor, original position)
    for (uint32_t i = instructions_.size(); i-- > 0;) {
      const Instruction& inst = instructions_[i];
      if (inst.is_marker() || inst.kind == Kind::EndOfThread) update_scopes(i);
      order.emplace_back(can_move(inst) ? find_anchor(i) : i, i);
      record_accesses(inst, order.back().first);
    }
    std::ranges::sort(order);
    std::vector<Instruction> output;
    output.reserve(order.size());
    for (const auto& [anchor, position] : order) output.push_back(instructions_[position]);
    program_.instructions = std::move(output);
  }

 private:
  /// An `if` or a loop that the backward walk is inside, or the whole program.
  struct Scope {
    /// The furthest anchor allowed: the end of the arm or body, or the next `break` in it, or the
    /// next `if` in it that holds a `break`.
    uint32_t limit;
    bool holds_break = false;
  };

  void index_instructions() {
    std::vector<uint32_t> open;
    for (uint32_t i = 0; i < instructions_.size(); ++i) {
      const Kind kind = instructions_[i].kind;
      enclosing_.push_back(open.empty() ? 0 : open.back());
      if (kind == Kind::If || kind == Kind::Loop) open.push_back(i);
      if (kind == Kind::EndIf || kind == Kind::EndLoop) open.pop_back();
    }
  }

  /// The walk goes backwards, so an `endif` or `endloop` opens a scope.
  void update_scopes(uint32_t position) {
    const Kind kind = instructions_[position].kind;
    if (kind == Kind::EndIf || kind == Kind::EndLoop) return scopes_.push_back({position});
    bool breaks = kind == Kind::Break;
    if (kind == Kind::If || kind == Kind::Loop) {
      // Code may sink past a whole construct, unless lanes can leave the outer loop from inside it.
      breaks = kind == Kind::If && scopes_.back().holds_break;
      scopes_.pop_back();
      if (!breaks) return;
    }
    scopes_.back() = {position, breaks || scopes_.back().holds_break};
  }

  /// Instructions that touch flags stay, because a flag value may not outlive its block.
  bool can_move(const Instruction& inst) const {
    return (inst.kind == Kind::Alu || inst.kind == Kind::Send) && inst.writes == 0 &&
           inst.flag == 0 && program_.is_general(inst.dst) &&
           program_.value_of(inst.dst).definition == Definition::Once &&
           std::ranges::none_of(
               inst.src, [&](const Operand& source) { return program_.value_of(source).is_flag; });
  }

  /// Returns the furthest legal anchor if moving there pays, and otherwise `position`.
  uint32_t find_anchor(uint32_t position) const {
    const Instruction& inst = instructions_[position];
    uint32_t anchor = std::min(scopes_.back().limit, first_read_[inst.dst.value]);
    for (const Operand& source : inst.src) {
      if (source.is_value()) anchor = std::min(anchor, next_write_[source.value]);
    }
    for (unsigned kind = 0; kind < next_store_.size(); ++kind) {
      if ((inst.reads >> kind & 1) != 0) anchor = std::min(anchor, next_store_[kind]);
    }
    // An anchor inside a later `if` or loop gives way to the start of that construct.
    while (enclosing_[anchor] > position) anchor = enclosing_[anchor];
    if (!high_pressure_.within(position, anchor)) return position;

    uint32_t extended_bytes = 0;
    for (const Operand& source : inst.src) {
      for (const uint32_t vreg : intervals_.vregs.of(source, inst.lanes)) {
        if (last_read_[vreg] < read_point(anchor))
          extended_bytes += vreg_bytes(program_.value_of(source));
      }
    }
    return extended_bytes <= program_.value_of(inst.dst).size ? anchor : position;
  }

  void record_accesses(const Instruction& inst, uint32_t anchor) {
    for (const Operand& source : inst.src) {
      if (!source.is_value()) continue;
      first_read_[source.value] = std::min(first_read_[source.value], anchor);
      for (const uint32_t vreg : intervals_.vregs.of(source, inst.lanes))
        last_read_[vreg] = std::max(last_read_[vreg], read_point(anchor));
    }
    if (inst.dst.is_value()) next_write_[inst.dst.value] = anchor;
    // A buffer that the shader only reads may be bound to the same memory as one that it writes.
    const unsigned writes = inst.writes | ((inst.writes & kGlobalMemory) != 0 ? kInputMemory : 0);
    for (unsigned kind = 0; kind < next_store_.size(); ++kind) {
      if ((writes >> kind & 1) != 0) next_store_[kind] = anchor;
    }
  }

  Program& program_;
  const std::vector<Instruction>& instructions_;
  const Intervals& intervals_;
  /// For each instruction, the position of the innermost `if` or `loop` around it, or 0.
  std::vector<uint32_t> enclosing_;
  const HighPressure high_pressure_{intervals_, kHighPressureRegisters};
  /// For each value, the anchor of its first read among the instructions walked so far.
  std::vector<uint32_t> first_read_;
  /// For each value, the anchor of its next write.
  std::vector<uint32_t> next_write_;
  /// For each vreg (one register of a value), the end of its interval, with the moves so far.
  std::vector<uint32_t> last_read_ = intervals_.end;
  /// For each kind of memory, the anchor of the next store.
  std::array<uint32_t, kMemoryKinds> next_store_{kNever, kNever, kNever, kNever};
  std::vector<Scope> scopes_{{static_cast<uint32_t>(instructions_.size() - 1)}};
};

}  // namespace

void sink_to_readers(Program& program, const Intervals& intervals) {
  Sinker(program, intervals).run();
}

}  // namespace genvk::codegen
