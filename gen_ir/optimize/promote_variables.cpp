// Each scalar of a variable is a slot. A load that follows a store in its block takes the stored
// value at once. For the other loads, value-def analysis names the store or the merge that reaches
// them, and each merge becomes a phi. Only live slots get phis.

#include <algorithm>

#include "gen_ir/analysis/value_defs.h"
#include "gen_ir/op_info.h"
#include "gen_ir/optimize/edits.h"
#include "gen_ir/passes.h"

namespace genvk::ir {

namespace {

constexpr uint32_t kLargestPromotedBytes = 1 << 16;
constexpr uint32_t kNone = ~0U;

class Promotion {
 public:
  explicit Promotion(Shader& shader)
      : function_(shader.function), variables_(shader.variables), uses_(variables_.size()) {}

  /// Returns whether no access to any variable is left.
  bool run() {
    collect_accesses();
    assign_slots();
    forward_within_blocks();
    if (!exposed_loads_.empty()) connect_blocks();
    bool all_promoted = true;
    for (const Access& access : accesses_) {
      all_promoted &= is_promoted(access);
      if (is_promoted(access) && !function_.is_erased(access.value)) function_.erase(access.value);
    }
    return all_promoted;
  }

 private:
  struct VariableUse {
    bool is_read = false;
    bool stays = false;
    /// The size of its smallest access.
    uint32_t unit = 8;
    uint32_t first_unit = kNone;
  };
  struct Access {
    Value value;
    uint32_t variable;
    uint32_t block;
    uint32_t slot = kNone;  // None outside the variable.
  };
  struct Slot {
    Type type;
    uint32_t first_unit;
    Value last_store;
    uint32_t last_store_block = kNone;
    /// Its number in the analysis, if a load sees it from another block.
    uint32_t place = kNone;
  };

  bool is_promoted(const Access& access) const {
    return !uses_[access.variable].stays || !uses_[access.variable].is_read;
  }

  void collect_accesses() {
    accesses_.reserve(function_.size());
    uint32_t block = 0;
    for (Value value : function_) {
      const Op op = function_.op(value);
      if (has(op, kMarker)) ++block;
      if (op != Op::LoadVariable && op != Op::StoreVariable) continue;
      const auto variable = static_cast<uint32_t>(function_[value].immediate);
      const auto offset = function_.as_constant(function_.operand(value, 0));
      const uint32_t size = size_in_bytes(moved_type(function_, value));
      VariableUse& use = uses_[variable];
      use.is_read |= op == Op::LoadVariable;
      use.stays |= !offset || (*offset & (size - 1)) != 0 ||
                   variables_[variable].size > kLargestPromotedBytes;
      use.unit = std::min(use.unit, size);
      accesses_.push_back({value, variable, block});
    }
  }

  /// A variable whose bytes are accessed as two types stays in memory.
  void assign_slots() {
    std::vector<uint32_t> slot_of_unit;
    slots_.reserve(accesses_.size() / 2);
    for (Access& access : accesses_) {
      VariableUse& use = uses_[access.variable];
      if (use.stays) continue;
      const uint32_t variable_size = variables_[access.variable].size;
      if (use.first_unit == kNone) {
        use.first_unit = static_cast<uint32_t>(slot_of_unit.size());
        slot_of_unit.resize(slot_of_unit.size() + variable_size / use.unit, kNone);
      }
      const Type type = moved_type(function_, access.value);
      const uint64_t offset = function_[function_.operand(access.value, 0)].immediate;
      if (offset + size_in_bytes(type) > variable_size) continue;

      const uint32_t first = use.first_unit + static_cast<uint32_t>(offset) / use.unit;
      access.slot = slot_of_unit[first];
      if (access.slot != kNone) {
        use.stays |= slots_[access.slot].type != type || slots_[access.slot].first_unit != first;
        continue;
      }
      access.slot = static_cast<uint32_t>(slots_.size());
      slots_.push_back({type, first});
      for (uint32_t i = 0; i * use.unit < size_in_bytes(type); ++i) {
        use.stays |= slot_of_unit[first + i] != kNone;
        slot_of_unit[first + i] = access.slot;
      }
    }
  }

  void forward_within_blocks() {
    for (const Access& access : accesses_) {
      if (uses_[access.variable].stays) continue;
      const bool is_load = function_.op(access.value) == Op::LoadVariable;
      if (access.slot == kNone) {
        if (is_load) function_.replace(access.value, function_.undef(function_.type(access.value)));
        continue;
      }
      Slot& slot = slots_[access.slot];
      if (!is_load) {
        slot.last_store = access.value;
        slot.last_store_block = access.block;
      } else if (slot.last_store_block == access.block) {
        function_.replace(access.value, function_.operand(slot.last_store, 1));
      } else {
        if (slot.place == kNone) {
          slot.place = static_cast<uint32_t>(place_types_.size());
          place_types_.push_back(slot.type);
        }
        exposed_loads_.push_back(access);
      }
    }
  }

  std::vector<PlaceAccess> place_accesses() const {
    std::vector<PlaceAccess> result;
    result.reserve(accesses_.size());
    for (const Access& access : accesses_) {
      if (access.slot == kNone || slots_[access.slot].place == kNone) continue;
      if (function_.is_erased(access.value)) continue;
      const bool is_store = function_.op(access.value) == Op::StoreVariable;
      result.push_back(
          {access.block, slots_[access.slot].place, is_store ? access.value : Value{}});
    }
    return result;
  }

  void connect_blocks() {
    const Cfg cfg(function_);
    const ReachingDefinitions reaching(cfg, static_cast<uint32_t>(place_types_.size()),
                                       place_accesses());
    make_phis(cfg, reaching);
    for (const Merge& merge : merges_) {
      uint32_t index = 0;
      for (uint32_t predecessor : cfg.predecessors(merge.block)) {
        function_.set_operand(merge.phi, index++,
                              value_in(reaching.at_exit(predecessor), merge.place));
      }
    }
    for (const Access& load : exposed_loads_) {
      function_.replace(load.value,
                        value_in(reaching.at_entry(load.block), slots_[load.slot].place));
    }
  }

  void make_phis(const Cfg& cfg, const ReachingDefinitions& reaching) {
    std::vector<Value> unfilled;
    for (uint32_t block = 1; block < cfg.block_count(); ++block) {
      if (cfg.predecessors(block).size() < 2) continue;
      unfilled.resize(cfg.predecessors(block).size());
      const Value position = function_.after_phis(cfg.opening_marker(block));
      for (const auto& [place, definition] : reaching.at_entry(block)) {
        if (definition != Definition{.block = block}) continue;
        const Instruction phi{.op = Op::Phi, .type = place_types_[place]};
        merges_.push_back({block, place, function_.insert(position, phi, unfilled)});
      }
    }
  }

  Value value_in(std::span<const ReachingDefinitions::Entry> entries, uint32_t place) {
    const Definition definition = ReachingDefinitions::find(entries, place).definition;
    if (definition.write) return function_.operand(definition.write, 1);
    if (!definition.is_merge()) return function_.undef(place_types_[place]);
    const auto is_earlier = [&](const Merge& merge) {
      return std::pair(merge.block, merge.place) < std::pair(definition.block, place);
    };
    return std::partition_point(merges_.begin(), merges_.end(), is_earlier)->phi;
  }

  struct Merge {
    uint32_t block;
    uint32_t place;
    Value phi;
  };

  Function& function_;
  const std::vector<Variable>& variables_;
  std::vector<VariableUse> uses_;
  std::vector<Access> accesses_;
  std::vector<Slot> slots_;
  std::vector<Access> exposed_loads_;
  std::vector<Type> place_types_;
  std::vector<Merge> merges_;  // In the order of block and place.
};

}  // namespace

void promote_variables(Shader& shader, const Target& /*target*/) {
  if (!shader.variables.empty() && Promotion(shader).run()) shader.variables.clear();
}

}  // namespace genvk::ir
