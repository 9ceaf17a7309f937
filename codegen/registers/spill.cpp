// Inserts the spill code: stores to scratch memory, fills from it, and rematerializations.
//
// The inputs are a program with structured control flow whose values have no registers yet, its
// live intervals, and a SpillPlan, in which spill_plan.cpp has made every choice. The plan's terms:
//   unit      The registers of a value that are spilled together.
//   access    A read or write of a unit. A PartialWrite keeps some lanes or bytes, so it needs the
//             old contents as a read does. LoopEntry and LoopExit are pseudo-accesses just before
//             and after a loop that accesses a unit which is live on entry.
//   evicted   Out of the registers between two consecutive accesses. The later one is marked
//             `follows_eviction`. A unit that is evicted anywhere is "spilled".
//   resident  Of a unit in a loop: never evicted in it. The unit is filled before such a loop, and
//             stored after it. The LoopEntry of any other loop is marked `is_evicted_in_loop`.
//   mutable   Of a unit: written in several blocks or iterations, as a phi is.
//
// The method is live-range splitting, in one walk over the code. Each spilled unit gets a slot in
// scratch, unless it is rematerialized. Each stretch that it spends in registers becomes a new
// value with a short live range, its "copy", and operands are renamed to the current copy:
//
//   %1 = math ...                  %1 = math ...
//                                  store slot 0, %1
//   (%1 is evicted here)    =>     ...
//                                  %7 = fill slot 0
//   %2 = add %1, %1                %2 = add %7, %7
//   %3 = mul %1, %2                %3 = mul %7, %2
//
// Invariants: the definition of a copy dominates its uses, so no phi is needed. And a unit's slot
// is up to date wherever the unit is evicted, and at the end of each block outside the loops in
// which it is resident, if the unit is needed again.
//
// Stores and fills move whole registers and ignore the execution mask. Inactive lanes keep their
// contents because the plan makes a write that must not disturb them a PartialWrite: fill, write,
// then store.
#include "codegen/registers/spill.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <queue>
#include <span>
#include <utility>

#include "codegen/machine/builder.h"
#include "codegen/registers/spill_plan.h"
#include "hardware/isa/messages.h"
#include "support/invariant.h"

namespace genvk::codegen {

namespace {

using Role = Access::Role;

/// The first offset, in registers, that does not fit the 12 bits of a scratch message.
constexpr uint32_t kFirstFarOffset = 4096;
constexpr uint32_t kOwordsPerRegister = 2;

enum class Direction : uint8_t { Fill, Store };

/// Where a spilled unit is, at the instruction that the walk has reached.
struct Location {
  /// The first register of the unit's slot, counted from the start of scratch.
  uint32_t slot = 0;
  /// The value that holds the unit now, or 0, and the byte of that value at which the unit starts.
  ValueId copy = 0;
  uint32_t copy_offset = 0;
  /// The scope that the copy's definition dominates. The copy is dropped once that scope is closed.
  uint32_t scope = 0;
  /// The copy has been written since the slot was.
  bool is_dirty = false;
};

class Spiller {
 public:
  Spiller(Program& program, const Intervals& intervals, SpillPlan plan, const hw::Traits& traits)
      : program_(program), intervals_(intervals), traits_(traits), plan_(std::move(plan)) {}

  void run() {
    assign_slots();
    const std::vector<uint32_t> accesses = accesses_of_spilled_units();
    auto next = accesses.begin();
    output_.reserve(program_.instructions.size() + accesses.size());
    for (uint32_t position = 0; position < program_.instructions.size(); ++position) {
      const auto first = next;
      while (next != accesses.end() && plan_.accesses[*next].position == position) ++next;
      rewrite(program_.instructions[position], {first, next});
    }
    program_.instructions = std::move(output_);
  }

 private:
  /// Returns indices in the plan's accesses, in the order of the code.
  std::vector<uint32_t> accesses_of_spilled_units() const {
    std::vector<uint32_t> order;
    for (uint32_t i = 1; i < plan_.accesses.size(); ++i) {
      if (plan_.units[plan_.accesses[i].unit].is_spilled) order.push_back(i);
    }
    std::ranges::stable_sort(order, {}, [&](uint32_t i) { return plan_.accesses[i].position; });
    return order;
  }

  /// A linear scan over the units that go to memory. A unit reuses a slot of its own size whose
  /// previous owner's live interval has ended, and otherwise scratch grows by a new slot.
  void assign_slots() {
    std::vector<uint32_t> stored;
    for (uint32_t i = 1; i < plan_.units.size(); ++i) {
      if (plan_.units[i].is_spilled && !plan_.units[i].is_rematerialized) stored.push_back(i);
    }
    const auto start = [&](uint32_t unit) { return intervals_.start[plan_.units[unit].value]; };
    std::ranges::stable_sort(stored, {}, start);

    // (the end of the latest owner's interval, the slot). The earliest end is on top of each queue.
    using Slot = std::pair<uint32_t, uint32_t>;
    std::map<uint32_t, std::priority_queue<Slot, std::vector<Slot>, std::greater<>>> slots_by_size;
    for (const uint32_t index : stored) {
      const SpillUnit& unit = plan_.units[index];
      auto& slots = slots_by_size[unit.register_count];
      if (!slots.empty() && slots.top().first < start(index)) {
        locations_[index].slot = slots.top().second;
        slots.pop();
      } else {
        locations_[index].slot = program_.spill_bytes / kRegisterBytes;
        program_.spill_bytes += unit.register_count * kRegisterBytes;
      }
      slots.emplace(intervals_.last_end(unit.value), locations_[index].slot);
    }
  }

  /// Emits one instruction with the fills before it and the stores after it. `accesses` are those
  /// that it makes to spilled units. Its sources are renamed before its destination gets a copy,
  /// since one unit may be read from an old copy and written to a new one.
  void rewrite(Instruction inst, std::span<const uint32_t> accesses) {
    build_.set_line(inst.line);
    for (const uint32_t index : accesses) {
      const Role role = plan_.accesses[index].role;
      if (role == Role::Read || role == Role::LoopEntry) ensure_copy(index, inst);
    }
    for (Operand& source : inst.src) rename_to_copy(source, inst.lanes);
    bool is_dead = false;
    for (const uint32_t index : accesses) {
      const Access& access = plan_.accesses[index];
      if (access.role != Role::Write && access.role != Role::PartialWrite) continue;
      ensure_copy(index, inst);
      const bool is_rematerialized = plan_.units[access.unit].is_rematerialized;
      locations_[access.unit].is_dirty = !is_rematerialized;
      // If the definition is repeated before its first use, nothing reads the original. `next` is
      // not 0 then, because a rematerialized unit has an evicted segment after its only write.
      is_dead = is_rematerialized && plan_.accesses[access.next].follows_eviction;
    }
    rename_to_copy(inst.dst, inst.lanes);
    if (!is_dead) output_.push_back(inst);
    update_scopes(inst.kind);
    for (const uint32_t index : accesses) store_if_needed(plan_.accesses[index]);
  }

  /// A scope is one arm of an `if`, or a loop's body. Scope 0 is the whole program.
  void update_scopes(Kind kind) {
    if (kind == Kind::Else || kind == Kind::EndIf || kind == Kind::EndLoop) {
      is_scope_open_[scope_stack_.back()] = false;
      scope_stack_.pop_back();
    }
    if (kind == Kind::If || kind == Kind::Else || kind == Kind::Loop) {
      scope_stack_.push_back(is_scope_open_.size());
      is_scope_open_.push_back(true);
    }
  }

  /// Makes sure that the unit of an access has a copy, with the unit's contents if the access needs
  /// them. At the entry of a loop in which the unit is not resident, it only drops the old copy.
  void ensure_copy(uint32_t access_index, const Instruction& inst) {
    const Access& access = plan_.accesses[access_index];
    const SpillUnit& unit = plan_.units[access.unit];
    Location& location = locations_[access.unit];
    if (access.follows_eviction || access.is_evicted_in_loop || !is_scope_open_[location.scope])
      location.copy = 0;
    if (location.copy != 0 || access.is_evicted_in_loop) return;

    const bool is_first = access_index == unit.first_access;
    // The original definition dominates all uses, and the plan already evicts a mutable unit
    // wherever its copy must end. Any other copy is good only in the scope that makes it.
    location.scope = is_first || unit.is_mutable ? 0 : scope_stack_.back();
    location.copy_offset = 0;
    if (is_first && is_own_first_copy(unit)) {
      location.copy = unit.value;
      location.copy_offset = unit.first_register * kRegisterBytes;
    } else if (unit.is_rematerialized) {
      location.copy = program_.add(program_.values[unit.value]);
      output_.push_back(program_.instructions[plan_.accesses[unit.first_access].position]);
      output_.back().dst.value = location.copy;
    } else {
      const Operand copy = make_copy(unit);
      location.copy = copy.value;
      if (!is_first && access.role != Role::Write) transfer(Direction::Fill, location.slot, copy);
      // At the first access there is nothing to fill, so an `undefined` defines the whole copy for
      // all lanes. The program's own `undefined` may be masked, or cover only part of the copy.
      if (is_first && (access.role != Role::Write || inst.kind == Kind::Undefined))
        build_.emit(Kind::Undefined, kScalarLane, copy);
    }
  }

  /// Whether the unit's definition keeps writing the original value. A value that is smaller than a
  /// register cannot be stored from there, since it may share that register with others.
  bool is_own_first_copy(const SpillUnit& unit) const {
    const Value& value = program_.values[unit.value];
    return unit.is_rematerialized || (value.definition == Definition::Once && !unit.is_mutable &&
                                      value.size >= kRegisterBytes);
  }

  /// Makes a value of whole registers for the unit, and returns an operand that covers all of it.
  Operand make_copy(const SpillUnit& unit) {
    const unsigned alignment =
        std::clamp<unsigned>(program_.values[unit.value].alignment, kRegisterBytes,
                             std::bit_floor(unit.register_count) * kRegisterBytes);
    const Operand copy = build_.make_registers(unit.register_count, Definition::Pieces,
                                               /*masked=*/false, alignment);
    // The allocation checker follows a copy back to the registers that it stands for.
    program_.values[copy.value].original = unit.value;
    program_.values[copy.value].original_register = unit.first_register;
    return copy.with_extent(unit.register_count * kRegisterBytes);
  }

  /// If the operand lies in a spilled unit, points it at the same bytes of the unit's copy.
  void rename_to_copy(Operand& operand, Lanes lanes) const {
    const auto vregs = intervals_.vregs.of(operand, lanes);
    const uint32_t unit = vregs.empty() ? 0 : plan_.unit_of[vregs.front()];
    if (!plan_.units[unit].is_spilled) return;
    const Location& location = locations_[unit];
    invariant(location.copy != 0, "a spilled unit has a copy wherever it is accessed");
    operand.value = location.copy;
    operand.offset += location.copy_offset - plan_.units[unit].first_register * kRegisterBytes;
  }

  /// After a write or a LoopExit, stores a dirty copy, unless a later access will take care of that
  /// or the slot will never be read.
  void store_if_needed(const Access& access) {
    Location& location = locations_[access.unit];
    if (!location.is_dirty || access.role == Role::Read || access.role == Role::LoopEntry) return;
    // Inside a loop in which the unit is resident, the store waits for the LoopExit. A LoopExit's
    // own `loop_entry` is the loop that has just ended, so it asks about the next one out.
    const uint32_t loop = access.role == Role::LoopExit
                              ? plan_.accesses[access.loop_entry].loop_entry
                              : access.loop_entry;
    if (loop != 0 && !plan_.accesses[loop].is_evicted_in_loop) return;

    // Look ahead as far as the first access that may need the slot: one that follows an eviction,
    // or lies in another block.
    bool needs_slot = false;
    for (uint32_t at = access.next; at != 0 && !needs_slot; at = plan_.accesses[at].next) {
      const Access& later = plan_.accesses[at];
      const bool is_same_block = later.block == access.block;
      needs_slot = later.follows_eviction || later.is_evicted_in_loop || !is_same_block;
      // A later write in this block takes over the store if it goes to the same copy, or replaces
      // all the contents. The entry of a loop in which the unit is resident counts as a write.
      const bool writes = later.role != Role::Read && later.role != Role::LoopExit;
      if (is_same_block && writes && (!needs_slot || later.role == Role::Write)) return;
    }
    location.is_dirty = false;
    if (!needs_slot) return;
    const Operand copy = region(location.copy, Type::UD, 4).plus_bytes(location.copy_offset);
    transfer(Direction::Store, location.slot,
             copy.with_extent(plan_.units[access.unit].register_count * kRegisterBytes));
  }

  /// Moves `data` to or from a slot, in messages of 1, 2 or 4 registers that each stay in one page.
  /// A page is the largest scratch space that the GPU can give a thread. Slots past it lie in
  /// further pages, `scratch_page_stride` bytes apart.
  void transfer(Direction direction, uint32_t slot, Operand data) {
    const bool is_store = direction == Direction::Store;
    for (uint32_t left = data.extent / kRegisterBytes; left != 0;) {
      const uint32_t offset = slot % page_registers_;
      // The limit of two is caution, since the message can encode four: no other driver writes more
      // than two registers with a stateless block message.
      const uint32_t max_count = is_store && offset >= kFirstFarOffset ? 2 : 4;
      const uint32_t count = std::bit_floor(std::min({left, max_count, page_registers_ - offset}));
      emit_message(is_store, slot, data.with_extent(count * kRegisterBytes));
      ++(is_store ? program_.spills : program_.fills);
      slot += count;
      data = data.plus_bytes(count * kRegisterBytes);
      left -= count;
    }
  }

  /// The message's header is Program::header, the thread's r0, which holds its scratch pointer. It
  /// is copied only if it must be changed, or if the GPU has no split sends and the data must
  /// follow it in one payload.
  void emit_message(bool is_store, uint32_t slot, const Operand& data) {
    const uint32_t count = data.extent / kRegisterBytes;
    const uint32_t page = slot / page_registers_;
    const uint32_t offset = slot % page_registers_;
    const bool is_far = offset >= kFirstFarOffset;
    const bool is_joined = is_store && !traits_.split_send;
    const bool is_split = is_store && traits_.split_send;

    const Operand r0 = region(program_.header, Type::UD, 4);
    Operand header = r0;
    if (is_joined || is_far || page != 0) {
      header = build_.make_registers(is_joined ? 1 + count : 1, Definition::Pieces);
      build_.move(all_lanes(8), header, r0);
    }
    if (page != 0) {
      // Dword 5 of the header is the scratch pointer. A kernel may move it to get more space (Ivy
      // Bridge manual, volume 2 part 2, "Local Memory / Scratch Space").
      build_.emit(Opcode::Add, kScalarLane, header.lane(5), r0.lane(5),
                  literal(Type::UD, page * program_.scratch_page_stride));
    }
    // Dword 2 is a block message's offset from that pointer, in owords of 16 bytes.
    if (is_far)
      build_.move(kScalarLane, header.lane(2), literal(Type::UD, offset * kOwordsPerRegister));
    if (is_joined)
      build_.move(all_lanes(8 * count), header.plus_bytes(kRegisterBytes), data.with_extent(0));

    const Operand payload = header.with_extent(kRegisterBytes + (is_joined ? data.extent : 0));
    Instruction& inst =
        build_.emit(Kind::Send, all_lanes(count == 1 ? 8 : 16), is_store ? Operand{} : data,
                    payload, is_split ? data : Operand{});
    inst.send =
        hw::describe(is_far ? far_message(is_store, count) : near_message(is_store, count, offset),
                     traits_, is_split ? hw::Payloads::Split : hw::Payloads::Joined);
    inst.spill_slot = slot;
    (is_store ? inst.writes : inst.reads) = kSpillMemory;
  }

  /// A scratch message has its offset in the descriptor.
  static hw::Message near_message(bool is_store, uint32_t count, uint32_t offset) {
    return {.kind = is_store ? hw::MessageKind::ScratchWrite : hw::MessageKind::ScratchRead,
            .count = static_cast<uint8_t>(count),
            .scratch_offset = static_cast<uint16_t>(offset)};
  }

  /// A stateless block message has its offset in the header, and so can address the whole page.
  hw::Message far_message(bool is_store, uint32_t count) const {
    return {.kind = is_store ? hw::MessageKind::OwordBlockWrite : hw::MessageKind::OwordBlockRead,
            .surface = traits_.a64_messages ? hw::kStatelessNonCoherent : hw::kStateless,
            .count = static_cast<uint8_t>(count * kOwordsPerRegister)};
  }

  Program& program_;
  const Intervals& intervals_;
  const hw::Traits& traits_;
  const SpillPlan plan_;
  const uint32_t page_registers_ = traits_.max_scratch_bytes / kRegisterBytes;
  /// The location of each unit of the plan.
  std::vector<Location> locations_ = std::vector<Location>(plan_.units.size());
  /// The scopes around the current instruction, outermost first. They are numbered as they open.
  std::vector<uint32_t> scope_stack_{0};
  std::vector<bool> is_scope_open_{true};
  std::vector<Instruction> output_;
  Builder build_{program_, output_};
};

}  // namespace

void spill(Program& program, const Intervals& intervals, uint32_t max_live_bytes,
           const hw::Traits& traits) {
  Spiller(program, intervals, SpillPlan(program, intervals, max_live_bytes), traits).run();
}

}  // namespace genvk::codegen
