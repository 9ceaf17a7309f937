// Each scalar of a variable is a slot. A load that follows a store in its block takes the stored
// value at once. For the other loads, value-def analysis names the store or the merge that reaches
// them, and each merge becomes a phi. Only live slots get phis.
//
// The analysis takes 64 slots at a time, on a graph of only the ifs and loops that write to them.
// So its cost follows the number of accesses, and not the number of slots times that of blocks.

#include <algorithm>
#include <array>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "gen_ir/analysis/constructs.h"
#include "gen_ir/analysis/value_defs.h"
#include "gen_ir/discard.h"
#include "gen_ir/op_info.h"
#include "gen_ir/optimize/edits.h"
#include "gen_ir/passes.h"

namespace genvk::ir {

namespace {

constexpr uint32_t kLargestPromotedBytes = 1 << 16;
/// A variable of which more scalars are read would only move from memory into spills.
constexpr uint32_t kMostSlotsRead = 512;
constexpr uint32_t kGroupSize = 64;
constexpr uint32_t kNone = ~0U;

/// What a store or a discard leaves in a slot of the type.
Value written_value(Function& function, Value write, Type type) {
  return is_discard(function, write) ? function.undef(type) : function.operand(write, 1);
}

/// Slots that are read outside the block that wrote them. Each is a place of the analysis.
class SlotGroup {
 public:
  explicit SlotGroup(Function& function) : function_(function) {}

  bool is_full() const { return types_.size() == kGroupSize; }
  uint32_t add_place(Type type) {
    types_.push_back(type);
    return types_.size() - 1;
  }
  /// To be called in the order of the list.
  void add_access(Value value, uint32_t block, uint32_t place) {
    accesses_.push_back({value, block, place});
  }

  /// Replaces every load.
  void promote(Constructs& constructs) {
    const Cfg cfg(function_, renumber_blocks(constructs));
    const ReachingDefinitions reaching(cfg, types_.size(), forward_within_blocks());
    make_phis(cfg, reaching);
    for (const Merge& merge : merges_) {
      uint32_t index = 0;
      for (uint32_t predecessor : cfg.predecessors(merge.block)) {
        function_.set_operand(merge.phi, index++,
                              value_in(reaching.at_exit(predecessor), merge.place));
      }
    }
    for (const Access& load : accesses_) {
      if (!is_load(load) || function_.is_erased(load.value)) continue;
      function_.replace(load.value, value_in(reaching.at_entry(load.block), load.place));
    }
  }

 private:
  struct Access {
    Value value;
    uint32_t block = kNone;
    uint32_t place = 0;
  };
  struct Merge {
    uint32_t block;
    uint32_t place;
    Value phi;
  };

  bool is_load(const Access& access) const {
    return function_.op(access.value) == Op::LoadVariable;
  }

  /// Moves the accesses to the blocks of the sparse graph, and gives its markers.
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

  /// Gives the accesses that are left for the analysis.
  std::vector<PlaceAccess> forward_within_blocks() {
    std::vector<PlaceAccess> left;
    left.reserve(accesses_.size());
    std::array<Access, kGroupSize> last_writes;
    for (const Access& access : accesses_) {
      Access& write = last_writes[access.place];
      if (!is_load(access)) {
        write = access;
        left.push_back({access.block, access.place, access.value});
      } else if (write.block == access.block) {
        function_.replace(access.value, written_value(function_, write.value, types_[write.place]));
      } else {
        left.push_back({access.block, access.place});
      }
    }
    return left;
  }

  void make_phis(const Cfg& cfg, const ReachingDefinitions& reaching) {
    std::vector<Value> unfilled;
    for (uint32_t block = 1; block < cfg.block_count(); ++block) {
      if (cfg.predecessors(block).size() < 2) continue;
      unfilled.resize(cfg.predecessors(block).size());
      const Value position = function_.after_phis(cfg.opening_marker(block));
      for (const auto& [place, definition] : reaching.at_entry(block)) {
        if (definition != Definition{.block = block}) continue;
        const Instruction phi{.op = Op::Phi, .type = types_[place]};
        merges_.push_back({block, place, function_.insert(position, phi, unfilled)});
      }
    }
  }

  Value value_in(std::span<const ReachingDefinitions::Entry> entries, uint32_t place) {
    const Definition definition = ReachingDefinitions::find(entries, place).definition;
    if (definition.write) return written_value(function_, definition.write, types_[place]);
    if (!definition.is_merge()) return function_.undef(types_[place]);
    const auto is_earlier = [&](const Merge& merge) {
      return std::pair(merge.block, merge.place) < std::pair(definition.block, place);
    };
    return std::partition_point(merges_.begin(), merges_.end(), is_earlier)->phi;
  }

  Function& function_;
  std::vector<Type> types_;
  std::vector<Access> accesses_;
  std::vector<Merge> merges_;  // In the order of block and place.
};

class Promotion {
 public:
  explicit Promotion(Shader& shader)
      : function_(shader.function), variables_(shader.variables), uses_(variables_.size()) {}

  /// Returns whether no access to any variable is left.
  bool run() {
    collect_accesses();
    slots_.reserve(accesses_.size() / 2);
    for (uint32_t variable = 0; variable < uses_.size(); ++variable) {
      if (uses_[variable].is_read && !uses_[variable].stays) assign_slots(variable);
    }
    forward_within_blocks();
    if (!groups_.empty()) connect_blocks();
    bool all_promoted = true;
    for (const Access& access : accesses_) {
      const bool stays = uses_[access.variable].stays && uses_[access.variable].is_read;
      all_promoted &= !stays;
      if (!stays && !function_.is_erased(access.value)) function_.erase(access.value);
    }
    return all_promoted;
  }

 private:
  struct VariableUse {
    bool is_read = false;
    bool stays = false;
    /// The size of its smallest access.
    uint32_t unit = 8;
    /// Its latest load or store, from which Access::previous leads to the others.
    uint32_t last_access = kNone;
    /// The latest of its slots to get a place, from which Slot::previous leads to the others.
    uint32_t last_placed = kNone;
  };
  struct Access {
    Value value;
    uint32_t variable;
    uint32_t block;
    bool is_discard;
    uint32_t previous = kNone;
    uint32_t slot = kNone;  // None outside the variable.
  };
  struct Slot {
    Type type;
    uint32_t first_unit;
    bool is_read = false;
    const Access* last_store = nullptr;
    /// Its group and its place there, if a load sees it from another block.
    uint32_t group = kNone;
    uint32_t place = 0;
    uint32_t previous = kNone;
  };

  void collect_accesses() {
    accesses_.reserve(function_.size());
    uint32_t block = 0;
    for (Value value : function_) {
      const Op op = function_.op(value);
      if (has(op, kMarker)) ++block;
      if (op != Op::LoadVariable && op != Op::StoreVariable) continue;
      const auto variable = static_cast<uint32_t>(function_[value].immediate);
      accesses_.push_back({value, variable, block, is_discard(function_, value)});
      if (accesses_.back().is_discard) continue;
      const auto offset = function_.as_constant(function_.operand(value, 0));
      const uint32_t size = size_in_bytes(moved_type(function_, value));
      VariableUse& use = uses_[variable];
      use.is_read |= op == Op::LoadVariable;
      use.stays |= !offset || (*offset & (size - 1)) != 0 ||
                   variables_[variable].size > kLargestPromotedBytes;
      use.unit = std::min(use.unit, size);
      accesses_.back().previous = std::exchange(use.last_access, accesses_.size() - 1);
    }
  }

  /// A variable whose bytes are accessed as two types stays in memory.
  void assign_slots(uint32_t variable) {
    VariableUse& use = uses_[variable];
    const uint32_t size = variables_[variable].size;
    if (slot_of_unit_.size() < size / use.unit) slot_of_unit_.resize(size / use.unit, kNone);
    // The table still holds the slots of earlier variables, which count as free.
    const size_t first_slot = slots_.size();
    const auto is_taken = [&](uint32_t unit) {
      return slot_of_unit_[unit] != kNone && slot_of_unit_[unit] >= first_slot;
    };
    uint32_t slots_read = 0;
    for (uint32_t i = use.last_access; i != kNone && !use.stays; i = accesses_[i].previous) {
      Access& access = accesses_[i];
      const Type type = moved_type(function_, access.value);
      const uint64_t offset = function_[function_.operand(access.value, 0)].immediate;
      if (offset + size_in_bytes(type) > size) continue;

      const uint32_t first = static_cast<uint32_t>(offset) / use.unit;
      if (!is_taken(first)) {
        for (uint32_t unit = 0; unit * use.unit < size_in_bytes(type); ++unit) {
          use.stays |= is_taken(first + unit);
          slot_of_unit_[first + unit] = slots_.size();
        }
        slots_.push_back({type, first});
      }
      access.slot = slot_of_unit_[first];
      Slot& slot = slots_[access.slot];
      if (function_.op(access.value) == Op::LoadVariable && !std::exchange(slot.is_read, true)) {
        ++slots_read;
      }
      use.stays |= slot.type != type || slot.first_unit != first || slots_read > kMostSlotsRead;
    }
  }

  void forward_within_blocks() {
    std::vector<const Access*> last_discards(uses_.size());
    for (const Access& access : accesses_) {
      if (uses_[access.variable].stays) continue;
      const Access*& discard = last_discards[access.variable];
      if (access.is_discard) discard = &access;
      const Type type = function_.type(access.value);
      const bool is_load = function_.op(access.value) == Op::LoadVariable;
      if (access.slot == kNone) {
        if (is_load) function_.replace(access.value, function_.undef(type));
        continue;
      }
      Slot& slot = slots_[access.slot];
      const Access* write = std::max(slot.last_store, discard, std::less{});
      if (!is_load) {
        slot.last_store = &access;
      } else if (write != nullptr && write->block == access.block) {
        function_.replace(access.value, written_value(function_, write->value, type));
      } else if (slot.group == kNone) {
        if (groups_.empty() || groups_.back().is_full()) groups_.emplace_back(function_);
        slot.group = groups_.size() - 1;
        slot.place = groups_.back().add_place(slot.type);
        slot.previous = std::exchange(uses_[access.variable].last_placed, access.slot);
      }
    }
  }

  void connect_blocks() {
    for (const Access& access : accesses_) {
      if (function_.is_erased(access.value)) continue;
      const auto add_to = [&](const Slot& slot) {
        groups_[slot.group].add_access(access.value, access.block, slot.place);
      };
      if (access.is_discard) {
        for (uint32_t i = uses_[access.variable].last_placed; i != kNone; i = slots_[i].previous) {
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
  std::vector<VariableUse> uses_;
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
