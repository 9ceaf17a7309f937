#include "codegen/registers/spill.h"

#include <bit>
#include <map>
#include <queue>

#include "codegen/machine/builder.h"
#include "gen_ir/shader.h"
#include "hardware/isa/messages.h"

namespace genvk::codegen {

namespace {

/// A scratch message has 12 bits for its offset, in registers.
constexpr uint32_t kMaxSpillBytes = 4096 * kRegisterBytes;
/// A copy that was just filled or stored serves the reads of this many further instructions.
constexpr uint32_t kReuseDistance = 3;
/// Spilling a shorter life frees no register.
constexpr uint32_t kShortestLife = 2 * (kReuseDistance + 1);

enum class Fate : uint8_t { Stays, Pinned, Stored, Recomputed };

struct Record {
  Fate fate = Fate::Stays;
  /// Its accesses, each weighted by how often it may run.
  float accesses = 0;
  uint32_t first_write = ~0U;
  uint32_t scratch_register = 0;
  /// The latest copy in registers, which of the value's registers it holds, and since when.
  ValueId copy = 0;
  uint32_t copy_first = 0;
  uint32_t copy_made_at = 0;
};

class Spiller {
 public:
  Spiller(Program& program, const Intervals& intervals, const hw::Traits& traits)
      : program_(program),
        intervals_(intervals),
        traits_(traits),
        records_(program.values.size()) {}

  bool run(uint32_t limit) {
    count_accesses();
    const std::vector<ValueId> candidates = candidates_by_start();
    if (!choose_victims(candidates, limit)) return false;
    assign_slots(candidates);
    unsigned divergent_depth = 0;
    for (position_ = 0; position_ < program_.instructions.size(); ++position_) {
      const Instruction& inst = program_.instructions[position_];
      if (inst.is_marker()) block_start_ = position_;
      if (inst.kind == Kind::If || inst.kind == Kind::Loop) divergent_depth += inst.divergent;
      if (inst.kind == Kind::EndIf || inst.kind == Kind::EndLoop) divergent_depth -= inst.divergent;
      rewrite(inst, divergent_depth != 0);
    }
    program_.instructions = std::move(output_);
    return true;
  }

 private:
  void count_accesses() {
    unsigned loop_depth = 0;
    for (uint32_t i = 0; i < program_.instructions.size(); ++i) {
      const Instruction& inst = program_.instructions[i];
      loop_depth += static_cast<int>(inst.kind == Kind::Loop) - (inst.kind == Kind::EndLoop);
      const auto weight = static_cast<float>(1U << 3 * std::min(loop_depth, 8U));
      for_each_value_operand(
          inst, [&](const Operand& operand) { records_[operand.value].accesses += weight; });
      records_[inst.dst.value].first_write = std::min(records_[inst.dst.value].first_write, i);
    }
  }

  /// Whether its one instruction gives the same wherever it is read, from what is live there.
  bool can_recompute(ValueId value) const {
    if (program_.values[value].definition != Definition::Once || intervals_.escapes_loop[value])
      return false;
    const Instruction& inst = program_.instructions[records_[value].first_write];
    if (inst.kind != Kind::Alu || inst.flag != 0 || inst.is(Opcode::Math)) return false;
    return std::ranges::all_of(inst.src, [&](const Operand& source) {
      if (!source.is_value()) return true;
      const Definition definition = program_.value_of(source).definition;
      const auto [first, last] = intervals_.cells.of(source, inst.lanes);
      return (definition == Definition::Once || definition == Definition::Arrives) &&
             records_[source.value].fate <= Fate::Pinned && first < last &&
             *std::min_element(&intervals_.end[first], &intervals_.end[last - 1] + 1) >=
                 intervals_.last_end(value);
    });
  }

  /// What it gains for what it costs.
  float merit(ValueId value) const {
    const auto life = static_cast<float>(intervals_.last_end(value) - intervals_.start[value]);
    return life * program_.values[value].size / records_[value].accesses *
           (can_recompute(value) ? 8 : 1);
  }

  std::vector<ValueId> candidates_by_start() const {
    std::vector<ValueId> candidates;
    for (ValueId id = 1; id < program_.values.size(); ++id) {
      const Value& value = program_.values[id];
      if (intervals_.start[id] != Intervals::kUnused && !value.is_flag && !value.is_spill_copy &&
          value.definition != Definition::Arrives &&
          intervals_.last_end(id) - intervals_.start[id] >= kShortestLife) {
        candidates.push_back(id);
      }
    }
    std::ranges::stable_sort(candidates, {}, [&](ValueId id) { return intervals_.start[id]; });
    return candidates;
  }

  bool choose_victims(const std::vector<ValueId>& candidates, uint32_t limit) {
    auto next = candidates.begin();
    std::priority_queue<std::pair<float, ValueId>> live;
    // Bytes that victims no longer take, and by instruction those that would have died after it.
    uint32_t relief = 0;
    std::vector<uint32_t> expiring(program_.instructions.size());
    bool any = false;
    for (uint32_t i = 0; i < program_.instructions.size(); relief -= expiring[i++]) {
      for (; next != candidates.end() && intervals_.start[*next] < read_point(i); ++next) {
        live.emplace(merit(*next), *next);
      }
      while (intervals_.pressure[i] > limit + relief && !live.empty()) {
        const ValueId victim = live.top().second;
        live.pop();
        if (intervals_.last_end(victim) <= write_point(i) || records_[victim].fate != Fate::Stays)
          continue;
        evict(victim);
        any = true;
        const auto [first, last] = intervals_.cells.of(victim);
        for (uint32_t cell = first; cell < last; ++cell) {
          if (intervals_.end[cell] < read_point(i)) continue;
          relief += cell_bytes(program_.values[victim]);
          expiring[intervals_.end[cell] / 2] += cell_bytes(program_.values[victim]);
        }
      }
    }
    return any;
  }

  void evict(ValueId value) {
    Record& record = records_[value];
    if (can_recompute(value)) {
      record.fate = Fate::Recomputed;
      for (const Operand& source : program_.instructions[record.first_write].src) {
        records_[source.value].fate = Fate::Pinned;
      }
      return;
    }
    record.fate = Fate::Stored;
  }

  /// Values of one size whose lives don't overlap take turns in one slot.
  void assign_slots(const std::vector<ValueId>& by_start) {
    using Slot = std::pair<uint32_t, uint32_t>;  // The end of its last value, and its register.
    std::map<uint32_t, std::priority_queue<Slot, std::vector<Slot>, std::greater<>>> slots_by_size;
    for (const ValueId value : by_start) {
      Record& record = records_[value];
      if (record.fate != Fate::Stored) continue;
      const uint32_t registers = registers_for(program_.values[value].size);
      auto& slots = slots_by_size[registers];
      if (!slots.empty() && slots.top().first < intervals_.start[value]) {
        record.scratch_register = slots.top().second;
        slots.pop();
      } else {
        record.scratch_register = program_.spill_bytes / kRegisterBytes;
        program_.spill_bytes += registers * kRegisterBytes;
      }
      slots.emplace(intervals_.last_end(value), record.scratch_register);
    }
    if (program_.spill_bytes > kMaxSpillBytes) {
      throw ir::CompileError("the shader spills more than the limit of 128 KiB a thread");
    }
  }

  void rewrite(Instruction inst, bool divergent) {
    build_.set_line(inst.line);
    const Operand dst = inst.dst;
    const Fate fate = records_[dst.value].fate;
    if (fate == Fate::Recomputed || (fate == Fate::Stored && inst.kind == Kind::Undefined)) return;
    for (Operand& source : inst.src) {
      if (records_[source.value].fate > Fate::Pinned)
        source = in_registers(source, inst.lanes, true);
    }
    if (fate != Fate::Stored) return output_.push_back(inst);

    // Whole registers are stored, so what the write leaves alone must be there first.
    const Value value = program_.value_of(dst);
    const bool other_lanes =
        divergent && value.masked &&
        (value.definition == Definition::Phi || intervals_.escapes_loop[dst.value]);
    const bool other_bytes = value.definition == Definition::Pieces &&
                             records_[dst.value].first_write != position_ && dst.extent == 0;
    inst.dst = in_registers(dst, inst.lanes, other_lanes || other_bytes);
    output_.push_back(inst);
    const auto [first, count] = registers_of(dst, inst.lanes);
    transfer(true, records_[dst.value].scratch_register + first,
             region(inst.dst.value, Type::UD, 4)
                 .plus_bytes(inst.dst.offset - dst.offset % kRegisterBytes),
             count);
  }

  static std::pair<uint32_t, uint32_t> registers_of(const Operand& operand, Lanes lanes) {
    const uint32_t first = operand.offset / kRegisterBytes;
    return {first, registers_for(operand.offset + operand.span(lanes.count)) - first};
  }

  /// The operand, moved into a short-lived copy of the registers that it touches.
  Operand in_registers(Operand operand, Lanes lanes, bool with_contents) {
    Record& record = records_[operand.value];
    auto [first, count] = registers_of(operand, lanes);
    const bool reusable =
        with_contents && record.copy != 0 && record.copy_made_at > block_start_ &&
        position_ - record.copy_made_at <= kReuseDistance && record.copy_first <= first &&
        first + count <= record.copy_first + registers_for(program_.values[record.copy].size);
    if (!reusable && record.fate == Fate::Recomputed) {
      Value copy = program_.value_of(operand);
      copy.is_spill_copy = true;
      record.copy = program_.add(copy);
      first = 0;
      output_.push_back(program_.instructions[record.first_write]);
      output_.back().dst.value = record.copy;
    } else if (!reusable) {
      const Operand copy = build_.make_registers(
          count, Definition::Pieces, false, std::min(std::bit_floor(count), 2U) * kRegisterBytes);
      program_.values[copy.value].is_spill_copy = true;
      record.copy = copy.value;
      if (with_contents) transfer(false, record.scratch_register + first, copy, count);
    }
    if (!reusable) {
      record.copy_first = first;
      record.copy_made_at = position_;
    }
    operand.value = record.copy;
    operand.offset -= record.copy_first * kRegisterBytes;
    return operand;
  }

  /// Moves whole registers, whatever the execution mask.
  void transfer(bool store, uint32_t scratch_register, Operand registers, uint32_t count) {
    while (count != 0) {
      const uint32_t block = std::bit_floor(std::min(count, 4U));
      const hw::Message message{
          .kind = store ? hw::MessageKind::ScratchWrite : hw::MessageKind::ScratchRead,
          .count = static_cast<uint8_t>(block),
          .scratch_offset = static_cast<uint16_t>(scratch_register)};
      send(message, registers.with_extent(block * kRegisterBytes));
      ++(store ? program_.spills : program_.fills);
      scratch_register += block;
      registers = registers.plus_bytes(block * kRegisterBytes);
      count -= block;
    }
  }

  void send(const hw::Message& message, const Operand& data) {
    const Lanes lanes = all_lanes(message.count == 1 ? 8 : 16);
    const Operand header = region(program_.header, Type::UD, 4).with_extent(kRegisterBytes);
    hw::Payloads payloads = hw::Payloads::Joined;
    if (message.kind == hw::MessageKind::ScratchRead) {
      build_.emit(Kind::Send, lanes, data, header);
    } else if (traits_.split_send) {
      payloads = hw::Payloads::Split;
      build_.emit(Kind::Send, lanes, {}, header, data);
    } else {
      const Operand joined = build_.make_registers(1 + message.count, Definition::Pieces);
      program_.values[joined.value].is_spill_copy = true;
      build_.move(all_lanes(8), joined, header.with_extent(0));
      build_.move(all_lanes(8 * message.count), joined.plus_bytes(kRegisterBytes),
                  data.with_extent(0));
      build_.emit(Kind::Send, lanes, {}, joined.with_extent(kRegisterBytes + data.extent));
    }
    output_.back().send = hw::describe(message, traits_, payloads);
    output_.back().writes = kScratchMemory;
  }

  Program& program_;
  const Intervals& intervals_;
  const hw::Traits& traits_;
  std::vector<Record> records_;
  std::vector<Instruction> output_;
  Builder build_{program_, output_};
  uint32_t position_ = 0;
  uint32_t block_start_ = 0;
};

}  // namespace

bool spill(Program& program, const Intervals& intervals, uint32_t limit, const hw::Traits& traits) {
  return Spiller(program, intervals, traits).run(limit);
}

}  // namespace genvk::codegen
