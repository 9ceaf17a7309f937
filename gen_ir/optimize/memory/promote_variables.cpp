// Promotes private variables to SSA values (scalar replacement of aggregates, and mem2reg).
//
// A variable qualifies if every access has a constant, aligned offset, and no byte is accessed with
// two types. Each scalar that is accessed is then a "slot". There are two phases:
//
// 1. Local: a load that follows a write of its slot in the same block takes the written value.
// 2. Global: for the other loads, value-def analysis (analysis/value_defs.h) finds the one write or
//    merge that reaches them, and each merge becomes a phi. Only live slots get phis, so the result
//    is pruned SSA form.
//
//   x = 1; if (c) { x = 2 } else {}  use x   =>   if (c) {} else {}  %x = phi 2, 1;  use %x
//
// The invariant is that a load is replaced by the value last written to its slot on the path taken,
// or by Undef if there is none. Stores are erased only after all loads are replaced.
//
// The global phase takes 64 slots at a time, on a sparse graph of only the Ifs and loops that write
// to those slots. So its cost grows with the number of accesses, and not with slots times blocks.

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "gen_ir/analysis/constructs.h"
#include "gen_ir/analysis/value_defs.h"
#include "gen_ir/core/discard.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/optimize/passes.h"

namespace genvk::ir {

namespace {

constexpr uint32_t kMaxPromotedBytes = 1 << 16;
/// If more of a variable's slots are read, promotion would only turn its accesses into spills.
constexpr uint32_t kMaxSlotsRead = 512;
constexpr uint32_t kGroupSize = 64;
constexpr uint32_t kNone = ~0U;

/// The value that a store or a discard leaves in a slot of this type.
Value written_value(Function& function, Value write, Type type) {
  return is_discard(function, write) ? function.undef(type) : function.operand(write, 1);
}

/// The global phase, for up to kGroupSize slots. Each slot is one location of the value-def
/// analysis.
class SlotGroup {
 public:
  explicit SlotGroup(Function& function) : function_(function) {}

  bool is_full() const { return types_.size() == kGroupSize; }
  uint32_t add_location(Type type) {
    types_.push_back(type);
    return types_.size() - 1;
  }
  /// Accesses must be added in list order.
  void add_access(Value value, uint32_t block, uint32_t location) {
    accesses_.push_back({value, block, location});
  }

  /// Makes the phis, fills in their operands, and replaces every load.
  void promote(Constructs& constructs) {
    const Cfg cfg(function_, renumber_blocks(constructs));
    const ReachingDefinitions reaching(cfg, types_.size(), forward_within_blocks());
    make_phis(cfg, reaching);
    for (const Merge& merge : merges_) {
      uint32_t index = 0;
      for (uint32_t predecessor : cfg.predecessors(merge.block)) {
        function_.set_operand(merge.phi, index++,
                              value_at(reaching.at_exit(predecessor), merge.location));
      }
    }
    for (const Access& load : accesses_) {
      if (!is_load(load) || function_.is_erased(load.value)) continue;
      function_.replace(load.value, value_at(reaching.at_entry(load.block), load.location));
    }
  }

 private:
  struct Access {
    Value value;
    uint32_t block = kNone;
    uint32_t location = 0;
  };
  struct Merge {
    uint32_t block;
    uint32_t location;
    Value phi;
  };

  bool is_load(const Access& access) const {
    return function_.op(access.value) == Op::LoadVariable;
  }

  /// Selects the markers of the sparse graph and returns them. Each access's `block` becomes its
  /// block in that graph.
  std::vector<Value> renumber_blocks(Constructs& constructs) {
    std::vector<uint32_t> written;
    for (const Access& access : accesses_) {
      if (!is_load(access)) written.push_back(access.block);
    }
    const std::vector<uint32_t> kept = constructs.markers_around(written);
    uint32_t passed = 0;
    for (Access& access : accesses_) {
      while (passed < kept.size() && kept[passed] <= access.block) ++passed;
      access.block = passed;
    }
    std::vector<Value> markers(kept.size());
    std::ranges::transform(kept, markers.begin(), [&](uint32_t i) { return constructs.marker(i); });
    return markers;
  }

  /// Repeats the local phase, since a block of the sparse graph spans many original blocks. Returns
  /// the writes and the upward-exposed reads.
  std::vector<LocationAccess> forward_within_blocks() {
    std::vector<LocationAccess> remaining;
    remaining.reserve(accesses_.size());
    std::array<Access, kGroupSize> last_writes;
    for (const Access& access : accesses_) {
      Access& write = last_writes[access.location];
      if (!is_load(access)) {
        write = access;
        remaining.push_back({access.block, access.location, access.value});
      } else if (write.block == access.block) {
        function_.replace(access.value,
                          written_value(function_, write.value, types_[write.location]));
      } else {
        remaining.push_back({access.block, access.location});
      }
    }
    return remaining;
  }

  /// Inserts a phi, with null operands, for each merge.
  void make_phis(const Cfg& cfg, const ReachingDefinitions& reaching) {
    std::vector<Value> null_operands;
    for (uint32_t block = 1; block < cfg.block_count(); ++block) {
      if (cfg.predecessors(block).size() < 2) continue;
      null_operands.resize(cfg.predecessors(block).size());
      const Value position = function_.after_phis(cfg.opening_marker(block));
      for (const auto& [location, definition] : reaching.at_entry(block)) {
        if (definition != Definition{.block = block}) continue;
        const Instruction phi{.op = Op::Phi, .type = types_[location]};
        merges_.push_back({block, location, function_.insert(position, phi, null_operands)});
      }
    }
  }

  /// The SSA value of a location, given the definitions at a block's entry or exit.
  Value value_at(std::span<const ReachingDefinitions::Entry> entries, uint32_t location) {
    const Definition definition = ReachingDefinitions::find(entries, location).definition;
    if (definition.write) return written_value(function_, definition.write, types_[location]);
    if (!definition.is_merge()) return function_.undef(types_[location]);
    const auto is_earlier = [&](const Merge& merge) {
      return std::pair(merge.block, merge.location) < std::pair(definition.block, location);
    };
    return std::partition_point(merges_.begin(), merges_.end(), is_earlier)->phi;
  }

  Function& function_;
  std::vector<Type> types_;
  std::vector<Access> accesses_;
  /// Sorted by block, and then by location.
  std::vector<Merge> merges_;
};

class Promotion {
 public:
  explicit Promotion(Shader& shader)
      : function_(shader.function), variables_(shader.variables), infos_(variables_.size()) {}

  /// Returns whether no access to any variable is left. Stores to a variable that is never read are
  /// erased, even if it does not qualify.
  bool run() {
    collect_accesses();
    slots_.reserve(accesses_.size() / 2);
    for (uint32_t variable = 0; variable < infos_.size(); ++variable) {
      if (infos_[variable].is_read && !infos_[variable].stays_in_memory) assign_slots(variable);
    }
    forward_within_blocks();
    if (!groups_.empty()) promote_across_blocks();
    bool all_promoted = true;
    for (const Access& access : accesses_) {
      const bool stays_in_memory =
          infos_[access.variable].stays_in_memory && infos_[access.variable].is_read;
      all_promoted &= !stays_in_memory;
      if (!stays_in_memory && !function_.is_erased(access.value)) function_.erase(access.value);
    }
    return all_promoted;
  }

 private:
  struct VariableInfo {
    bool is_read = false;
    bool stays_in_memory = false;
    /// The size in bytes of its smallest access, which is the granularity of `slot_of_unit_`.
    uint32_t unit = 8;
    /// The head of the list of its loads and stores, which Access::previous links.
    uint32_t last_access = kNone;
    /// The head of the list of its slots that need the global phase, which Slot::previous links.
    uint32_t last_global = kNone;
  };
  struct Access {
    Value value;
    uint32_t variable;
    uint32_t block;
    bool is_discard;
    uint32_t previous = kNone;
    /// kNone for a discard, an access out of bounds, or a variable that is never read.
    uint32_t slot = kNone;
  };
  struct Slot {
    Type type;
    uint32_t first_unit;
    bool is_read = false;
    const Access* last_store = nullptr;
    /// If the slot needs the global phase: its index in `groups_`, and its location in that group.
    uint32_t group = kNone;
    uint32_t location = 0;
    uint32_t previous = kNone;
  };

  void collect_accesses() {
    accesses_.reserve(function_.size());
    uint32_t block = 0;
    for (Value value : function_) {
      const Op op = function_.op(value);
      if (has(op, kMarker)) ++block;
      if (!is_variable_access(op)) continue;
      const auto variable = static_cast<uint32_t>(function_[value].immediate);
      accesses_.push_back({value, variable, block, is_discard(function_, value)});
      if (accesses_.back().is_discard) continue;
      const auto offset = function_.as_constant(function_.operand(value, 0));
      const uint32_t size = size_in_bytes(moved_type(function_, value));
      VariableInfo& info = infos_[variable];
      info.is_read |= op == Op::LoadVariable;
      info.stays_in_memory |=
          !offset || (*offset & (size - 1)) != 0 || variables_[variable].size > kMaxPromotedBytes;
      info.unit = std::min(info.unit, size);
      accesses_.back().previous = std::exchange(info.last_access, accesses_.size() - 1);
    }
  }

  /// Gives each access of the variable its slot. If accesses overlap with different types or
  /// offsets, the variable stays in memory.
  void assign_slots(uint32_t variable) {
    VariableInfo& info = infos_[variable];
    const uint32_t size = variables_[variable].size;
    if (slot_of_unit_.size() < size / info.unit) slot_of_unit_.resize(size / info.unit, kNone);
    // The table is not cleared between variables. Entries for slots before this one count as free.
    const size_t first_slot = slots_.size();
    const auto is_taken = [&](uint32_t unit) {
      return slot_of_unit_[unit] != kNone && slot_of_unit_[unit] >= first_slot;
    };
    uint32_t slots_read = 0;
    for (uint32_t i = info.last_access; i != kNone && !info.stays_in_memory;
         i = accesses_[i].previous) {
      Access& access = accesses_[i];
      const Type type = moved_type(function_, access.value);
      const uint64_t offset = function_[function_.operand(access.value, 0)].immediate;
      if (offset + size_in_bytes(type) > size) continue;

      const uint32_t first = static_cast<uint32_t>(offset) / info.unit;
      if (!is_taken(first)) {
        for (uint32_t unit = 0; unit * info.unit < size_in_bytes(type); ++unit) {
          info.stays_in_memory |= is_taken(first + unit);
          slot_of_unit_[first + unit] = slots_.size();
        }
        slots_.push_back({type, first});
      }
      access.slot = slot_of_unit_[first];
      Slot& slot = slots_[access.slot];
      if (function_.op(access.value) == Op::LoadVariable && !std::exchange(slot.is_read, true)) {
        ++slots_read;
      }
      info.stays_in_memory |=
          slot.type != type || slot.first_unit != first || slots_read > kMaxSlotsRead;
    }
  }

  /// The local phase. A slot with a load that it cannot resolve is added to a group.
  void forward_within_blocks() {
    std::vector<const Access*> last_discards(infos_.size());
    for (const Access& access : accesses_) {
      if (infos_[access.variable].stays_in_memory) continue;
      const Access*& discard = last_discards[access.variable];
      if (access.is_discard) discard = &access;
      const Type type = function_.type(access.value);
      const bool is_load = function_.op(access.value) == Op::LoadVariable;
      if (access.slot == kNone) {
        if (is_load) function_.replace(access.value, function_.undef(type));
        continue;
      }
      Slot& slot = slots_[access.slot];
      // `accesses_` is in list order, so the higher address is the later write.
      const Access* write = std::max(slot.last_store, discard, std::less{});
      if (!is_load) {
        slot.last_store = &access;
      } else if (write != nullptr && write->block == access.block) {
        function_.replace(access.value, written_value(function_, write->value, type));
      } else if (slot.group == kNone) {
        if (groups_.empty() || groups_.back().is_full()) groups_.emplace_back(function_);
        slot.group = groups_.size() - 1;
        slot.location = groups_.back().add_location(slot.type);
        slot.previous = std::exchange(infos_[access.variable].last_global, access.slot);
      }
    }
  }

  /// The global phase. A discard counts as a write to every slot of its variable.
  void promote_across_blocks() {
    for (const Access& access : accesses_) {
      if (function_.is_erased(access.value)) continue;
      const auto add_to = [&](const Slot& slot) {
        groups_[slot.group].add_access(access.value, access.block, slot.location);
      };
      if (access.is_discard) {
        for (uint32_t i = infos_[access.variable].last_global; i != kNone; i = slots_[i].previous) {
          add_to(slots_[i]);
        }
      } else if (access.slot != kNone && slots_[access.slot].group != kNone) {
        add_to(slots_[access.slot]);
      }
    }
    Constructs constructs(function_);
    for (SlotGroup& group : groups_) group.promote(constructs);
  }

  Function& function_;
  const std::vector<Variable>& variables_;
  std::vector<VariableInfo> infos_;
  std::vector<Access> accesses_;
  std::vector<Slot> slots_;
  std::vector<uint32_t> slot_of_unit_;
  std::vector<SlotGroup> groups_;
};

}  // namespace

void promote_variables(Shader& shader, const Target& /*target*/) {
  if (!shader.variables.empty() && Promotion(shader).run()) shader.variables.clear();
}

}  // namespace genvk::ir
