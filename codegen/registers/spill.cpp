// Carries out a spill plan. A victim lives in scratch, and each stay in registers is a new value.
#include "codegen/registers/spill.h"

#include <bit>
#include <map>
#include <queue>
#include <span>

#include "codegen/machine/builder.h"
#include "codegen/registers/spill_plan.h"
#include "hardware/isa/messages.h"

namespace genvk::codegen {

namespace {

using Role = Access::Role;

/// A scratch message has 12 bits for its offset, in registers.
constexpr uint32_t kScratchMessageReach = 4096;
constexpr uint32_t kOwordsPerRegister = 2;

/// Where a victim is.
struct Whereabouts {
  uint32_t scratch_register = 0;
  /// The value that holds it now, or 0, and the byte at which it starts there.
  ValueId copy = 0;
  uint32_t copy_offset = 0;
  /// The arm or loop body whose end the copy does not outlast.
  uint32_t scope = 0;
  /// Scratch is behind the copy.
  bool is_dirty = false;
};

class Spiller {
 public:
  Spiller(Program& program, const Intervals& intervals, uint32_t limit, const hw::Traits& traits)
      : program_(program),
        intervals_(intervals),
        traits_(traits),
        plan_(program, intervals, limit),
        places_(plan_.parts.size()) {}

  void run() {
    assign_slots();
    const std::vector<uint32_t> order = accesses_of_victims();
    auto next = order.begin();
    output_.reserve(program_.instructions.size() + order.size());
    for (uint32_t position = 0; position < program_.instructions.size(); ++position) {
      const auto first = next;
      while (next != order.end() && plan_.accesses[*next].position == position) ++next;
      rewrite(program_.instructions[position], {first, next});
    }
    program_.instructions = std::move(output_);
  }

 private:
  std::vector<uint32_t> accesses_of_victims() const {
    std::vector<uint32_t> order;
    for (uint32_t i = 1; i < plan_.accesses.size(); ++i) {
      if (plan_.parts[plan_.accesses[i].part].is_victim) order.push_back(i);
    }
    std::ranges::stable_sort(order, {}, [&](uint32_t i) { return plan_.accesses[i].position; });
    return order;
  }

  /// Parts of one size whose lives don't overlap take turns in one slot.
  void assign_slots() {
    std::vector<uint32_t> stored;
    for (uint32_t i = 1; i < plan_.parts.size(); ++i) {
      if (plan_.parts[i].is_victim && !plan_.parts[i].is_recomputed) stored.push_back(i);
    }
    const auto start = [&](uint32_t part) { return intervals_.start[plan_.parts[part].value]; };
    std::ranges::stable_sort(stored, {}, start);

    using Slot = std::pair<uint32_t, uint32_t>;  // The end of its last value, and its register.
    std::map<uint32_t, std::priority_queue<Slot, std::vector<Slot>, std::greater<>>> slots_by_size;
    for (const uint32_t index : stored) {
      const Part& part = plan_.parts[index];
      uint32_t& scratch_register = places_[index].scratch_register;
      auto& slots = slots_by_size[part.registers];
      if (!slots.empty() && slots.top().first < start(index)) {
        scratch_register = slots.top().second;
        slots.pop();
      } else {
        scratch_register = program_.spill_bytes / kRegisterBytes;
        program_.spill_bytes += part.registers * kRegisterBytes;
      }
      slots.emplace(intervals_.last_end(part.value), scratch_register);
    }
  }

  void rewrite(Instruction inst, std::span<const uint32_t> accesses) {
    build_.set_line(inst.line);
    for (const uint32_t access : accesses) {
      const Role role = plan_.accesses[access].role;
      if (role == Role::Read || role == Role::Enter) prepare(access, inst);
    }
    for (Operand& source : inst.src) redirect(source, inst.lanes);
    bool is_needed = true;
    for (const uint32_t index : accesses) {
      const Access& access = plan_.accesses[index];
      if (access.role != Role::Write && access.role != Role::Modify) continue;
      prepare(index, inst);
      places_[access.part].is_dirty = !plan_.parts[access.part].is_recomputed;
      is_needed = places_[access.part].is_dirty || !plan_.accesses[access.next].after_eviction;
    }
    redirect(inst.dst, inst.lanes);
    if (is_needed) output_.push_back(inst);
    cross(inst.kind);
    for (const uint32_t access : accesses) store_if_due(plan_.accesses[access]);
  }

  void cross(Kind kind) {
    if (kind == Kind::Else || kind == Kind::EndIf || kind == Kind::EndLoop) {
      is_open_[scopes_.back()] = false;
      scopes_.pop_back();
    }
    if (kind == Kind::If || kind == Kind::Else || kind == Kind::Loop) {
      scopes_.push_back(is_open_.size());
      is_open_.push_back(true);
    }
  }

  /// Gives the part a place in registers, with its contents if the access needs them.
  void prepare(uint32_t index, const Instruction& inst) {
    const Access& access = plan_.accesses[index];
    const Part& part = plan_.parts[access.part];
    const Value value = program_.values[part.value];
    Whereabouts& place = places_[access.part];
    if (access.after_eviction || access.is_away || !is_open_[place.scope]) place.copy = 0;
    if (place.copy != 0 || access.is_away) return;

    const bool is_first = index == part.first_access;
    // A definition reaches all its readers, wherever it stands.
    place.scope = is_first || part.is_variable ? 0 : scopes_.back();
    place.copy_offset = 0;
    if (is_first && keeps_its_value(part)) {
      place.copy = part.value;
      place.copy_offset = part.first_register * kRegisterBytes;
    } else if (part.is_recomputed) {
      place.copy = program_.add(value);
      output_.push_back(program_.instructions[plan_.accesses[part.first_access].position]);
      output_.back().dst.value = place.copy;
    } else {
      const unsigned alignment = std::clamp<unsigned>(
          value.alignment, kRegisterBytes, std::bit_floor(part.registers) * kRegisterBytes);
      const Operand copy =
          build_.make_registers(part.registers, Definition::Pieces, false, alignment);
      place.copy = copy.value;
      if (access.role == Role::Write && inst.kind != Kind::Undefined) return;
      if (is_first) {
        build_.emit(Kind::Undefined, kScalarLane,
                    copy.with_extent(part.registers * kRegisterBytes));
      } else if (access.role != Role::Write) {
        transfer(false, place.scratch_register, copy, part.registers);
      }
    }
  }

  /// Whether it is first written where it would have been anyway. Scratch takes whole registers.
  bool keeps_its_value(const Part& part) const {
    const Value& value = program_.values[part.value];
    return part.is_recomputed || (value.definition == Definition::Once && !part.is_variable &&
                                  value.size >= kRegisterBytes);
  }

  void redirect(Operand& operand, Lanes lanes) const {
    if (!program_.is_general(operand)) return;
    const auto [first, last] = intervals_.cells.of(operand, lanes);
    if (first == last || !plan_.parts[plan_.part_of[first]].is_victim) return;
    const Whereabouts& place = places_[plan_.part_of[first]];
    operand.value = place.copy;
    operand.offset +=
        place.copy_offset - plan_.parts[plan_.part_of[first]].first_register * kRegisterBytes;
  }

  /// Scratch is brought up to date after the last write of a stay in one block, or after a loop.
  void store_if_due(const Access& access) {
    Whereabouts& place = places_[access.part];
    if (!place.is_dirty || access.role == Role::Read || access.role == Role::Enter) return;
    const uint32_t loop =
        access.role == Role::Leave ? plan_.accesses[access.enter].enter : access.enter;
    if (loop != 0 && !plan_.accesses[loop].is_away) return;

    bool is_read_back = false;
    bool is_in_block = true;
    for (uint32_t at = access.next; at != 0 && !is_read_back; at = plan_.accesses[at].next) {
      const Access& later = plan_.accesses[at];
      is_in_block &= later.block == access.block;
      is_read_back = later.after_eviction || later.is_away || !is_in_block;
      // A loop that keeps it in registers stands for a write, and its Leave for the last of them.
      const bool writes = later.role != Role::Read && later.role != Role::Leave;
      if (is_in_block && writes && (!is_read_back || later.role == Role::Write)) return;
    }
    place.is_dirty = false;
    if (!is_read_back) return;
    transfer(true, place.scratch_register,
             region(place.copy, Type::UD, 4).plus_bytes(place.copy_offset),
             plan_.parts[access.part].registers);
  }

  /// Moves whole registers, whatever the execution mask.
  void transfer(bool store, uint32_t scratch_register, Operand registers, uint32_t count) {
    const uint32_t page = traits_.max_scratch_bytes / kRegisterBytes;
    while (count != 0) {
      // No other driver writes more than two registers with a stateless block message.
      const uint32_t most = store && scratch_register % page >= kScratchMessageReach ? 2 : 4;
      const uint32_t block =
          std::bit_floor(std::min({count, most, page - scratch_register % page}));
      send(store, scratch_register, registers.with_extent(block * kRegisterBytes));
      ++(store ? program_.spills : program_.fills);
      scratch_register += block;
      registers = registers.plus_bytes(block * kRegisterBytes);
      count -= block;
    }
  }

  void send(bool store, uint32_t scratch_register, const Operand& data) {
    const uint32_t count = data.extent / kRegisterBytes;
    const uint32_t page_registers = traits_.max_scratch_bytes / kRegisterBytes;
    const uint32_t page = scratch_register / page_registers;
    const uint32_t offset = scratch_register % page_registers;
    const bool is_far = offset >= kScratchMessageReach;
    const bool joins = store && !traits_.split_send;

    const Operand r0 = region(program_.header, Type::UD, 4);
    Operand header = r0;
    if (joins || is_far || page != 0) {
      header = build_.make_registers(joins ? 1 + count : 1, Definition::Pieces);
      build_.move(all_lanes(8), header, r0);
    }
    if (page != 0) {
      // A kernel may move its scratch pointer to get more space (Ivy Bridge manual, volume 2 part
      // 2, "Local Memory / Scratch Space").
      build_.emit(Opcode::Add, kScalarLane, header.lane(5), r0.lane(5),
                  literal(Type::UD, page * program_.scratch_page_stride));
    }
    if (is_far)
      build_.move(kScalarLane, header.lane(2), literal(Type::UD, offset * kOwordsPerRegister));
    if (joins)
      build_.move(all_lanes(8 * count), header.plus_bytes(kRegisterBytes), data.with_extent(0));

    const bool splits = store && !joins;
    Instruction& inst = build_.emit(
        Kind::Send, all_lanes(count == 1 ? 8 : 16), store ? Operand{} : data,
        header.with_extent(kRegisterBytes + (joins ? data.extent : 0)), splits ? data : Operand{});
    inst.send =
        hw::describe(is_far ? far_message(store, count) : near_message(store, count, offset),
                     traits_, splits ? hw::Payloads::Split : hw::Payloads::Joined);
    (store ? inst.writes : inst.reads) = kSpillMemory;
  }

  static hw::Message near_message(bool store, uint32_t count, uint32_t offset) {
    return {.kind = store ? hw::MessageKind::ScratchWrite : hw::MessageKind::ScratchRead,
            .count = static_cast<uint8_t>(count),
            .scratch_offset = static_cast<uint16_t>(offset)};
  }

  /// A stateless block message has its offset in the header, and so reaches all of the space.
  hw::Message far_message(bool store, uint32_t count) const {
    return {.kind = store ? hw::MessageKind::OwordBlockWrite : hw::MessageKind::OwordBlockRead,
            .surface = traits_.a64_messages ? hw::kStatelessNonCoherent : hw::kStateless,
            .count = static_cast<uint8_t>(count * kOwordsPerRegister)};
  }

  Program& program_;
  const Intervals& intervals_;
  const hw::Traits& traits_;
  const SpillPlan plan_;
  /// By part.
  std::vector<Whereabouts> places_;
  std::vector<uint32_t> scopes_{0};
  /// By scope.
  std::vector<bool> is_open_{true};
  std::vector<Instruction> output_;
  Builder build_{program_, output_};
};

}  // namespace

void spill(Program& program, const Intervals& intervals, uint32_t limit, const hw::Traits& traits) {
  Spiller(program, intervals, limit, traits).run();
}

}  // namespace genvk::codegen
