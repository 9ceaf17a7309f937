// Register allocation: gives every value an address in the register file, 128 registers of 32
// bytes.
//
// The input is a scheduled program whose values each have a size and an alignment. Their live
// intervals are measured in program points, two for each instruction. A value of several registers
// needs consecutive ones, which become live together and are freed one by one. Values smaller than
// a register ("small" values, mostly scalars) may share one. The values that the thread starts with
// (Definition::Arrives) are precolored. The output is each value's `address`, in bytes.
//
// allocate_registers, at the bottom, tries three things in turn:
//   1. A linear scan (Poletto and Sarkar), which here never spills and never splits an interval. It
//      is fast, and picks registers that avoid stalls, but it fragments the file.
//   2. pack_registers (pack.cpp), which ignores stalls and packs tightly.
//   3. Spilling (spill.cpp) down to a limit on the live bytes, and then 1 and 2 again. Each failure
//      lowers the limit and starts over from the unspilled program.
//
// Invariant of the scan: values are assigned in the order of their starts. So one number for each
// register, the point from which it is free, says all that a later value needs to know.
//
// Example: a is live at points 1-4, b at 3-8 and c at 5-9, and each takes one register. They get
// r1, r2 and r3, after the precolored r0. Although r1 is free again for c, the search goes on from
// where it last stopped, and returns to r1 only when it wraps around.
#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "codegen/registers/intervals.h"
#include "codegen/registers/pack.h"
#include "codegen/registers/passes.h"
#include "codegen/registers/spill.h"
#include "gen_ir/core/shader.h"

namespace genvk::codegen {

namespace {

constexpr uint32_t kRegisters = hw::kRegisterCount;
/// The registers above the peak pressure that the scan is expected to lose to fragmentation.
constexpr uint32_t kFragmentationRegisters = 12;
/// The maximum number of registers over which small values are spread before they begin to share.
constexpr uint32_t kMaxSpreadRegisters = 16;

/// Bits 0 and 6 of a register's number select one of the file's four banks. The last two sources of
/// a three-source instruction are read together unless they lie in one bank
/// (docs/internals/timing.md).
constexpr bool share_bank(uint32_t a, uint32_t b) { return ((a ^ b) & 0x41) == 0; }

/// Says that a value should avoid the bank of `other`, because an instruction reads both.
struct BankHint {
  ValueId other = 0;
  /// The registers that the instruction reads, counted from the start of each value.
  uint8_t own_register = 0;
  uint8_t other_register = 0;
};
/// A value keeps two hints: from the first instruction that gives one, and from the last.
using BankHints = std::array<BankHint, 2>;

std::vector<BankHints> find_bank_hints(const Program& program) {
  std::vector<BankHints> hints(program.values.size());
  const auto add_hint = [&](const Operand& own, const Operand& other) {
    auto& [first, last] = hints[own.value];
    (first.other == 0 ? first : last) = {other.value,
                                         static_cast<uint8_t>(own.offset / kRegisterBytes),
                                         static_cast<uint8_t>(other.offset / kRegisterBytes)};
  };
  for (const Instruction& inst : program.instructions) {
    if (!inst.is_three_source() || inst.src[1].value == inst.src[2].value) continue;
    add_hint(inst.src[1], inst.src[2]);
    add_hint(inst.src[2], inst.src[1]);
  }
  return hints;
}

class LinearScan {
 public:
  /// Small values get a register each until they hold `spread_registers`, and then they share.
  LinearScan(Program& program, const Intervals& intervals, uint32_t spread_registers)
      : program_(program),
        intervals_(intervals),
        spread_registers_(spread_registers),
        is_assigned_(program.values.size()) {}

  /// Returns false as soon as some value finds no room.
  bool run() {
    // Each key has the start above the value's id, so that a plain sort orders by both.
    std::vector<uint64_t> order;
    order.reserve(program_.values.size());
    for (ValueId id = 1; id < program_.values.size(); ++id) {
      if (intervals_.start[id] != Intervals::kUnused && program_.values[id].size != 0)
        order.push_back(uint64_t{intervals_.start[id]} << 32 | id);
    }
    std::ranges::sort(order);
    return std::ranges::all_of(order,
                               [&](uint64_t key) { return assign(static_cast<ValueId>(key)); });
  }

 private:
  /// A byte address in the register file, or nothing if there is no room.
  using Address = std::optional<uint32_t>;

  bool assign(ValueId id) {
    Value& value = program_.values[id];
    now_ = intervals_.start[id];
    // Precolored values start at point 0, and the first write is at point 1. So they have taken
    // their registers before any other value looks for one.
    if (value.definition != Definition::Arrives) {
      const Address address = value.size < kRegisterBytes ? find_dwords(id) : find_registers(id);
      if (!address) return false;
      value.address = *address;
    }
    is_assigned_[id] = true;
    uint32_t reg = value.address / kRegisterBytes;
    const uint32_t dword = value.address % kRegisterBytes / 4;
    for (const uint32_t vreg : intervals_.vregs.of(id)) {  // A vreg is one register of a value.
      const uint32_t free_from = intervals_.end[vreg] + 1;
      register_free_from_[reg] = std::max(register_free_from_[reg], free_from);
      std::fill_n(&dword_free_from_[reg++][dword], vreg_bytes(value) / 4, free_from);
    }
    return true;
  }

  /// Whether `count` consecutive registers or dwords are free now.
  bool are_free(const uint32_t* free_from, uint32_t count) const {
    return std::all_of(free_from, free_from + count, [&](uint32_t from) { return from <= now_; });
  }

  /// Finds whole registers. It obeys the first bank hint whose other value has its registers
  /// already, if it can, and otherwise takes any bank.
  Address find_registers(ValueId id) {
    const Value& value = program_.values[id];
    for (const BankHint& hint : bank_hints_[id]) {
      if (!is_assigned_[hint.other]) continue;
      const uint32_t other =
          program_.values[hint.other].address / kRegisterBytes + hint.other_register;
      const auto avoids = [&](uint32_t reg) { return !share_bank(reg + hint.own_register, other); };
      if (const Address address = next_fit(value, avoids)) return address;
      break;
    }
    return next_fit(value, [](uint32_t /*reg*/) { return true; });
  }

  /// Searches round robin for free, aligned registers whose first one `is_allowed`. A register is
  /// thus reused as late as possible, and a write seldom waits for a send that still reads it.
  template <typename Predicate>
  Address next_fit(const Value& value, Predicate is_allowed) {
    const uint32_t count = registers_for(value.size);
    const uint32_t step = registers_for(value.alignment);
    const uint32_t candidates = (kRegisters - count) / step + 1;
    uint32_t candidate = (next_register_ + step - 1) / step;
    for (uint32_t tries = 0; tries < candidates; ++tries, ++candidate) {
      if (candidate >= candidates) candidate = 0;
      const uint32_t reg = candidate * step;
      if (!is_allowed(reg) || !are_free(&register_free_from_[reg], count)) continue;
      next_register_ = reg + count;
      return reg * kRegisterBytes;
    }
    return {};
  }

  /// Finds room for a small value. The hardware's scoreboard tracks whole registers, so a write to
  /// one value stalls all that share its register. A value therefore shares only once small values
  /// hold `spread_registers_`, and then picks the least recently assigned register that has room.
  /// Otherwise it takes the highest free register. If there is none, the scan fails even where a
  /// shared register has room, because a file that full is left to pack_registers.
  Address find_dwords(ValueId id) {
    const Value& value = program_.values[id];
    const auto take = [&](uint32_t reg, uint32_t dword) {
      shared_until_[reg] = std::max(shared_until_[reg], intervals_.last_end(id) + 1);
      return reg * kRegisterBytes + 4 * dword;
    };
    std::erase_if(shared_, [&](uint32_t reg) { return shared_until_[reg] <= now_; });
    const bool may_share = shared_.size() >= spread_registers_;
    for (auto it = shared_.begin(); may_share && it != shared_.end(); ++it) {
      const uint32_t reg = *it;
      for (uint32_t dword = 0; dword < kDwordsPerRegister; dword += value.alignment / 4) {
        if (!are_free(&dword_free_from_[reg][dword], value.size / 4)) continue;
        // With no registers to spare, the order stays, so that the first ones are filled up.
        if (spread_registers_ != 0) std::rotate(it, it + 1, shared_.end());
        return take(reg, dword);
      }
    }
    for (uint32_t reg = kRegisters; reg-- > 0;) {
      if (register_free_from_[reg] <= now_) return take(shared_.emplace_back(reg), 0);
    }
    return {};
  }

  Program& program_;
  const Intervals& intervals_;
  uint32_t spread_registers_;
  // These two are indexed by value.
  std::vector<BankHints> bank_hints_ = find_bank_hints(program_);
  std::vector<bool> is_assigned_;
  /// The start of the value that is being assigned.
  uint32_t now_ = 0;
  /// The register at which the next round-robin search begins.
  uint32_t next_register_ = 0;
  /// The first point at which each whole register is free, and the same for each of its dwords.
  std::array<uint32_t, kRegisters> register_free_from_{};
  std::array<std::array<uint32_t, kDwordsPerRegister>, kRegisters> dword_free_from_{};
  /// The registers that hold live small values, in the order in which they are tried.
  std::vector<uint32_t> shared_;
  /// For each register, the first point at which all its small values are dead.
  std::array<uint32_t, kRegisters> shared_until_{};
};

/// Tries steps 1 and 2. If either succeeds, returns the peak pressure in registers.
std::optional<uint32_t> try_assign(Program& program, const Intervals& intervals) {
  const uint32_t peak = registers_for(intervals.peak);
  if (peak > kRegisters) return {};
  const uint32_t spare = kRegisters - std::min(kRegisters, peak + kFragmentationRegisters);
  if (LinearScan(program, intervals, std::min(spare, kMaxSpreadRegisters)).run()) return peak;
  if (pack_registers(program, intervals)) return peak;
  return {};
}

}  // namespace

uint32_t allocate_registers(Program& program, const hw::Traits& traits, bool force_spills) {
  const Intervals intervals(program);
  if (const auto peak = force_spills ? std::nullopt : try_assign(program, intervals)) return *peak;
  // Fragmentation and the spill code's own registers can defeat a program that is under the limit.
  // So the limit falls before each attempt, by a step that starts at two registers and grows by 50%
  // each time. `force_spills` is a debug option that exercises the spiller on programs that fit. It
  // starts from a third of the peak pressure, so that much of any program is spilled.
  uint32_t max_live_bytes =
      std::min(force_spills ? intervals.peak / 3 : intervals.peak, kRegisters * kRegisterBytes);
  for (uint32_t step = 2 * kRegisterBytes; max_live_bytes != 0; step += step / 2) {
    max_live_bytes -= std::min(max_live_bytes, step);
    Program attempt = program;
    spill(attempt, intervals, max_live_bytes, traits);
    if (const auto peak = try_assign(attempt, Intervals(attempt))) {
      program = std::move(attempt);
      return *peak;
    }
  }
  throw ir::CompileError("the shader's operands don't fit the registers");
}

}  // namespace genvk::codegen
