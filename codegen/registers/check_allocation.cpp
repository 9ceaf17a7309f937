// Checks the assignment of registers and flags, under GENVK_DEBUG=check.
//
// The method is a symbolic run of the assigned program (symbolic_run.h), which shares no analysis
// with the allocator. The locations are the dwords of the register file and the four flag
// registers, and the symbol in each is the value that last wrote it.
//
// The invariant that it checks: on every path, each read finds its own value in all its locations.
// For example, with %1 and %2 at one address, this fails, because the lanes that take the second
// arm wait while the first arm runs:
//
//   %1 = ...
//   if divergent
//     %2 = ...
//   else
//     use %1
//
// check_spills.cpp then checks that the spill code carries each value to its readers.
#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "codegen/registers/passes.h"
#include "codegen/registers/symbolic_run.h"

namespace genvk::codegen {

namespace {

/// The locations of the flag registers follow those of the register file.
constexpr unsigned kFileDwords = hw::kRegisterCount * kRegisterBytes / 4;
constexpr unsigned kFlagRegisters = flag_count(8);
constexpr unsigned kLanesPerFlagRegister = 16;

/// The locations from `first` up to but not including `end`.
struct Locations {
  unsigned first;
  unsigned end;
};

class AllocationChecker {
 public:
  explicit AllocationChecker(const Program& program)
      : program_(program), written_end_(program.values.size()) {}

  void run() {
    SymbolicRun::State initial(kFileDwords + kFlagRegisters, SymbolicRun::kGarbage);
    for (ValueId id = 1; id < program_.values.size(); ++id) {
      const Value& value = program_.values[id];
      if (value.definition != Definition::Arrives) continue;
      written_end_[id] = (value.address + value.size) / 4;
      std::fill(initial.begin() + value.address / 4, initial.begin() + written_end_[id], id);
    }
    run_.run(program_, initial, [&](const Instruction& inst) { execute(inst); });
  }

 private:
  void execute(const Instruction& inst) {
    for (const Operand& source : inst.src) {
      if (!source.is_value()) continue;
      Locations locations = locations_of(source, inst.lanes);
      // A message of one lane leaves the second register of its 64-bit addresses unwritten.
      const unsigned written = written_end_[source.value];
      if (inst.kind == Kind::Send && inst.lanes.count == 1 && written > locations.first)
        locations.end = std::min(locations.end, written);
      read(source.value, locations);
      if (program_.is_general(source) && program_.is_general(inst.dst)) check_overlap(inst, source);
    }
    if (inst.flag != 0) {
      const Locations locations = flag_locations(inst.flag, inst.lanes.first, inst.lanes.count);
      // A condition sets the bits of active lanes only. A ballot relies on the rest, cleared
      // before.
      if (inst.predicated || program_.values[inst.flag].definition == Definition::Pieces)
        read(inst.flag, locations);
      if (inst.writes_flag()) write(inst.flag, locations);
    }
    if (inst.dst.is_value()) write(inst.dst.value, locations_of(inst.dst, inst.lanes));
  }

  /// All of the value's dwords in the registers that the operand touches, or its flag registers.
  Locations locations_of(const Operand& operand, Lanes lanes) const {
    const Value& value = program_.value_of(operand);
    const unsigned span = operand.span(lanes.count);
    if (value.is_flag) return flag_locations(operand.value, 8 * operand.offset, 8 * span);
    const unsigned first = operand.offset / kRegisterBytes * kRegisterBytes;
    const unsigned end =
        std::min<unsigned>(value.size, registers_for(operand.offset + span) * kRegisterBytes);
    if (operand.offset + span > value.size || value.address % value.alignment != 0 ||
        value.address + end > 4 * kFileDwords) {
      fail(operand.value, "lies outside its place");
    }
    return {(value.address + first) / 4, (value.address + end) / 4};
  }

  /// The flag registers that hold these bits of a flag value, which has a bit for each lane.
  Locations flag_locations(ValueId flag, unsigned first_bit, unsigned bits) const {
    const unsigned address = program_.values[flag].address;
    const unsigned last = address + (first_bit + bits - 1) / kLanesPerFlagRegister;
    // More than 16 bits need both halves of f0 or of f1.
    if (last >= kFlagRegisters || last / 2 != address / 2) fail(flag, "lies outside its place");
    return {kFileDwords + address + first_bit / kLanesPerFlagRegister, kFileDwords + last + 1};
  }

  void read(ValueId value, Locations locations) {
    for (unsigned at = locations.first; at < locations.end; ++at) {
      if (run_.running()[at] != value) fail(value, "may have been overwritten");
    }
  }

  void write(ValueId value, Locations locations) {
    written_end_[value] = std::max(written_end_[value], locations.end);
    for (unsigned at = locations.first; at < locations.end; ++at) run_.write(at, value);
  }

  /// An instruction may write its first lanes before it reads its last. So its destination may
  /// overlap another value that it reads only if each lane lies on itself.
  void check_overlap(const Instruction& inst, const Operand& source) const {
    const unsigned from = program_.value_of(source).address + source.offset;
    const unsigned to = program_.value_of(inst.dst).address + inst.dst.offset;
    const bool overlaps =
        from < to + inst.dst.span(inst.lanes.count) && to < from + source.span(inst.lanes.count);
    const bool lane_for_lane = inst.kind == Kind::Alu && source.stride == inst.dst.stride &&
                               (source.stride == 0 || from / source.stride == to / source.stride);
    if (overlaps && !lane_for_lane && source.value != inst.dst.value)
      fail(source.value, "overlaps the destination");
  }

  [[noreturn]] void fail(ValueId value, const char* fault) const {
    throw std::logic_error(fmt::format("register allocation: {}%{} {} at instruction {}",
                                       program_.values[value].is_flag ? "flag " : "", value, fault,
                                       run_.position()));
  }

  const Program& program_;
  SymbolicRun run_;
  /// For each value, the location after the last one that has been written.
  std::vector<unsigned> written_end_;
};

}  // namespace

void check_registers(const Program& program) { AllocationChecker(program).run(); }

void check_allocation(const Program& program) {
  check_registers(program);
  check_spills(program);
}

}  // namespace genvk::codegen
