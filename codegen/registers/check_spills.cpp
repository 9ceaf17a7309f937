// Checks the spill code, under GENVK_DEBUG=check.
//
// The spiller splits a value, the "original", into copies that are values of their own, and joins
// them by stores to a slot in scratch and fills from it. check_allocation.cpp sees only that each
// copy survives in its registers. This file checks that the copy has the right contents.
//
// The method is a symbolic run of the assigned program (symbolic_run.h), which uses neither the
// spill plan nor liveness. The locations are the whole registers of the file and of scratch. A
// symbol means "the latest contents of register n of this original".
//   - A store, a fill or a move between copies carries symbols along, for the running and the
//     waiting lanes alike. Copying garbage is no fault yet, as nothing may ever read it.
//   - Any other write to an original or to a copy puts the symbol into that register, and removes
//     it from all other locations, which are now stale.
//
// The invariant that it checks: on every path, any other read finds its symbol. So does a write
// that keeps some lanes or bytes, once the original has contents to keep. For example:
//
//   store slot 0, %1       The slot holds %1.
//   %7 = fill slot 0       So does %7, a copy of %1.
//   %7 = add %7, 1         Now only %7 does.
//   %8 = fill slot 0       This copies garbage, because the second store is missing.
//   use %8                 The check fails here.
//
// It takes a message's slot from Instruction::spill_slot, and does not decode the descriptor.
#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "codegen/registers/passes.h"
#include "codegen/registers/symbolic_run.h"

namespace genvk::codegen {

namespace {

using State = SymbolicRun::State;
constexpr uint32_t kGarbage = SymbolicRun::kGarbage;

class SpillChecker {
 public:
  explicit SpillChecker(const Program& program)
      : program_(program),
        first_symbol_(program.values.size(), kGarbage),
        is_store_payload_(program.values.size()) {}

  void run() {
    uint32_t symbols = 1;
    for (const Value& copy : program_.values) {
      if (copy.original == 0 || first_symbol_[copy.original] != kGarbage) continue;
      first_symbol_[copy.original] = symbols;
      symbols += registers_for(program_.values[copy.original].size);
    }
    if (symbols == 1) return;
    for (const Instruction& inst : program_.instructions) {
      if (inst.writes == kSpillMemory && !inst.src[1]) is_store_payload_[inst.src[0].value] = true;
    }
    run_.run(program_, State(scratch_end_ + symbols, kGarbage),
             [&](const Instruction& inst) { execute(inst); });
  }

 private:
  void execute(const Instruction& inst) {
    if (inst.reads == kSpillMemory) {
      copy(slot_of(inst, inst.dst), register_of(inst.dst), registers_in(inst.dst, inst.lanes));
    } else if (inst.writes == kSpillMemory) {
      // The data is the second payload of a split send, or else follows the header in the first.
      const Operand& first = inst.src[0];
      const Operand data =
          inst.src[1] ? inst.src[1]
                      : first.plus_bytes(kRegisterBytes).with_extent(first.extent - kRegisterBytes);
      copy(register_of(data), slot_of(inst, data), registers_in(data, inst.lanes));
    } else if (is_relocation(inst) ||
               (is_store_payload_[inst.dst.value] && inst.dst.offset >= kRegisterBytes)) {
      // The second kind of move puts the data of a store after its header.
      copy(register_of(inst.src[0]), register_of(inst.dst), registers_in(inst.dst, inst.lanes));
    } else {
      for (const Operand& source : inst.src) read(inst, source);
      write(inst);
    }
  }

  /// Whether the instruction moves an original, or a copy of it, into a new copy.
  bool is_relocation(const Instruction& inst) const {
    return inst.is_raw_copy() && inst.lanes.no_mask && inst.dst.value != inst.src[0].value &&
           program_.value_of(inst.dst).original != 0 &&
           program_.value_of(inst.dst).original == original_of(inst.src[0]);
  }

  void copy(uint32_t from, uint32_t to, uint32_t count) {
    const auto copy_in = [&](State& state) { std::copy_n(&state[from], count, &state[to]); };
    copy_in(run_.running());
    run_.for_each_waiting(copy_in);
  }

  void read(const Instruction& inst, const Operand& source) {
    const uint32_t first = symbol_of(source);
    for (uint32_t i = 0; first != kGarbage && i < registers_in(source, inst.lanes); ++i) {
      // A message of one lane leaves the second register of its 64-bit addresses unwritten.
      if (i != 0 && inst.kind == Kind::Send && inst.lanes.count == 1 && !is_defined(first + i))
        continue;
      if (run_.running()[register_of(source) + i] != first + i)
        fail(source, "may be stale or lost in scratch");
    }
  }

  void write(const Instruction& inst) {
    if (!program_.is_general(inst.dst)) return;
    const uint32_t first = symbol_of(inst.dst);
    for (uint32_t i = 0; i < registers_in(inst.dst, inst.lanes); ++i) {
      const uint32_t reg = register_of(inst.dst) + i;
      if (first == kGarbage) {
        run_.write(reg, kGarbage);
        continue;
      }
      const uint32_t symbol = first + i;
      State& running = run_.running();
      if (keeps_contents(inst) && is_defined(symbol) && running[reg] != symbol)
        fail(inst.dst, "is partly written without its old contents");
      std::replace(running.begin(), running.begin() + scratch_end_, symbol, kGarbage);
      run_.write(reg, symbol);
      if (inst.kind == Kind::Undefined) continue;
      running[scratch_end_ + symbol] = symbol;
      // A write that ignores the execution mask gives the waiting lanes their contents too.
      if (inst.lanes.no_mask) run_.for_each_waiting([&](State& state) { state[reg] = symbol; });
    }
  }

  /// Whether a write leaves some of the running lanes' bytes of its registers as they were.
  bool keeps_contents(const Instruction& inst) const {
    const Definition definition = program_.values[original_of(inst.dst)].definition;
    const bool is_piece = definition == Definition::Pieces || definition == Definition::Payload;
    return (inst.predicated && !inst.is(Opcode::Sel)) || (is_piece && inst.dst.extent == 0);
  }

  /// Whether the symbol has been written on every path. One more location for each symbol, after
  /// those of scratch, remembers that.
  bool is_defined(uint32_t symbol) { return run_.running()[scratch_end_ + symbol] != kGarbage; }

  ValueId original_of(const Operand& operand) const {
    const ValueId original = program_.value_of(operand).original;
    return original != 0 ? original : operand.value;
  }

  /// The symbol that the operand's first register should hold, or kGarbage if it is never spilled.
  uint32_t symbol_of(const Operand& operand) const {
    const uint32_t first = first_symbol_[original_of(operand)];
    if (first == kGarbage) return kGarbage;
    return first + program_.value_of(operand).original_register + operand.offset / kRegisterBytes;
  }

  uint32_t register_of(const Operand& operand) const {
    return (program_.value_of(operand).address + operand.offset) / kRegisterBytes;
  }

  /// The number of registers that the operand touches.
  static uint32_t registers_in(const Operand& operand, Lanes lanes) {
    return registers_for(operand.offset % kRegisterBytes + operand.span(lanes.count));
  }

  /// The first location that a store or fill of `data` touches in scratch.
  uint32_t slot_of(const Instruction& message, const Operand& data) const {
    const uint32_t first = hw::kRegisterCount + message.spill_slot;
    if (first + registers_in(data, message.lanes) > scratch_end_)
      fail(data, "has a slot out of bounds");
    return first;
  }

  [[noreturn]] void fail(const Operand& operand, const char* fault) const {
    throw std::logic_error(fmt::format("register allocation: spilled %{} {} at instruction {}",
                                       original_of(operand), fault, run_.position()));
  }

  const Program& program_;
  /// The locations of scratch follow those of the register file, and end here.
  const uint32_t scratch_end_ = hw::kRegisterCount + program_.spill_bytes / kRegisterBytes;
  /// For each original that has copies, the symbol of its first register.
  std::vector<uint32_t> first_symbol_;
  /// For each value, whether it holds both the header and the data of a store.
  std::vector<bool> is_store_payload_;
  SymbolicRun run_;
};

}  // namespace

void check_spills(const Program& program) { SpillChecker(program).run(); }

}  // namespace genvk::codegen
