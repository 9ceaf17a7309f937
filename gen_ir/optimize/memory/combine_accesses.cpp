// Load and store vectorization. Each access is a message to the memory unit, and one message can
// move up to four consecutive dwords per lane. So adjacent accesses are merged:
//
//   %a = load_buffer 0, %p             %v = load_buffer.x2 0, %p
//   %q = iadd %p, 4              =>    %a = extract %v [0]
//   %b = load_buffer 0, %q             %b = extract %v [1]
//
// The pass walks each basic block once, in three steps:
//
// 1. Collect. linear_form() splits each address into a symbolic base and a constant offset.
//    Accesses with the same GroupKey (memory, descriptor and base) join one open Group, where their
//    offsets say exactly which bytes they touch.
// 2. Flush. A group ends at a control-flow marker, and before an instruction that may depend on it:
//    an atomic, a barrier, a volatile access, a possibly aliasing access with another key if either
//    side writes, or an access to bytes that the group has stored. Nothing can change read-only
//    memory, so its groups stay open across atomics, barriers and volatile accesses.
// 3. Merge. The group's loads, and then its stores, are sorted by offset and greedily packed into
//    messages. A merged load takes the position of the earliest of its loads, and a merged store
//    that of the latest of its stores.
//
// The invariant is that in an open group every load may move up to the first load, and every store
// may move down to the last store, without changing any result. A store to bytes that the group
// has only loaded needs no flush, since both moves keep the load ahead of the store.
//
// Both moves lengthen live ranges, so a merge must also fit the register pressure.
//
// Byte and word accesses are merged into dwords and then unpacked. A vector load is also trimmed to
// the components that are used. Loads may cover unused bytes between them; stores may not.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "gen_ir/analysis/linear_form.h"
#include "gen_ir/analysis/register_demand.h"
#include "gen_ir/core/alignment.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/optimize/passes.h"

namespace genvk::ir {

namespace {

constexpr int64_t kMaxMessageBytes = 16;
// These two bound the compile time, and how far an access can move.
constexpr size_t kMaxOpenGroups = 16;
constexpr size_t kMaxGroupAccesses = 64;

/// One load or store of a group. Offsets are in bytes from the group's base.
struct Access {
  Value value;
  /// Its number among all accesses, in program order.
  uint32_t sequence;
  /// The offset of its address.
  int64_t offset;
  /// The half-open range of bytes that matter: all for a store, and those of the used components
  /// for a load.
  int64_t begin;
  int64_t end;
};
using Accesses = std::span<const Access>;

/// Accesses with equal keys are a constant distance apart, and may be merged.
struct GroupKey {
  Space space = Space::None;
  /// Null for shared memory and for device addresses.
  Value descriptor;
  /// Loads of memory that nothing writes (kReadOnly). Neither stores nor barriers affect them.
  bool is_read_only = false;
  /// Loads of a binding that this shader never writes (kInput). No store aliases them.
  bool is_input = false;
  Terms base;

  bool operator==(const GroupKey&) const = default;
};

/// The accesses with one key that have been collected and not yet merged.
struct Group {
  bool is_open = false;
  GroupKey key;
  /// The base is known to be a multiple of this many bytes, up to kMaxMessageBytes.
  int64_t alignment = 1;
  std::vector<Access> loads;
  std::vector<Access> stores;
};

class Combiner {
 public:
  Combiner(Shader& shader, const Target& target)
      : function_(shader.function), target_(target), ranges_(shader, target) {}

  void run() {
    for (Value value : function_) {
      const Op op = function_.op(value);
      ranges_.update(value);
      if (has(op, kMarker)) {
        flush_groups([](const Group&) { return true; });
      } else if (has(op, kAtomic | kEffect) || function_[value].has_flag(kVolatile)) {
        flush_groups([](const Group& group) { return !group.key.is_read_only; });
      } else if (has(op, kLoad | kStore) && info(op).space != Space::Private) {
        add(value);
      }
    }
    flush_groups([](const Group&) { return true; });
  }

 private:
  Value address_of(Value access) const {
    return function_.operand(access, address_operand(function_.op(access)));
  }
  std::span<const Value> stored_values(Value store) const {
    return function_.operands(store).subspan(address_operand(function_.op(store)) + 1);
  }

  /// Finds the bytes that an access at `offset` needs.
  Access describe(Value access, int64_t offset) {
    const int64_t size = size_in_bytes(moved_type(function_, access));
    int64_t first = 0;
    int64_t count = has(function_.op(access), kStore) ? std::ssize(stored_values(access)) : 1;
    if (function_[access].components > 1 && function_.has_uses(access)) {
      first = function_[access].components;
      // In the Gen IR only an Extract may read a vector, and its immediate is the component.
      for (Use use : function_.uses(access)) {
        const auto index = static_cast<int64_t>(function_[use.user].immediate);
        first = std::min(first, index);
        count = std::max(count, index + 1);
      }
    }
    return {access, next_sequence_++, offset, offset + first * size, offset + count * size};
  }

  /// Flushes the groups that the access depends on, and then adds it to the group of its key.
  void add(Value access) {
    const Instruction instruction = function_[access];
    const bool is_store = has(instruction.op, kStore);
    const LinearForm form = linear_form(function_, ranges_, address_of(access));
    const GroupKey key{info(instruction.op).space,
                       is_buffer_access(instruction.op) ? function_.operand(access, 0) : Value{},
                       !is_store && instruction.has_flag(kReadOnly), instruction.is_input(),
                       form.base};
    const Access added = describe(access, static_cast<int32_t>(form.offset));
    // An offset beyond 32 bits, in a device address, is treated as an unrelated address.
    const bool offset_fits = added.offset == form.offset;
    const auto has_same_key = [&](const Group& group) { return offset_fits && group.key == key; };
    const auto overlaps = [&](const Access& other) {
      return other.begin < added.end && added.begin < other.end;
    };
    flush_groups([&](const Group& group) {
      if (has_same_key(group)) {
        return group.loads.size() + group.stores.size() == kMaxGroupAccesses ||
               std::ranges::any_of(group.stores, overlaps);
      }
      // Different keys may alias, which matters if either side writes.
      if (group.key.space != key.space || group.key.is_read_only || key.is_read_only) return false;
      return !group.key.is_input && !key.is_input && (is_store || !group.stores.empty());
    });
    // These kinds are never merged, so the group's other accesses must not move across them. An
    // offset that does not fit has no group, and those that it may alias have been flushed above.
    const Type type = moved_type(function_, access);
    if (!offset_fits || type == Type::B64 || type == Type::Bool || is_unaligned_load(instruction)) {
      flush_groups(has_same_key);
      return;
    }

    auto group =
        std::ranges::find_if(groups_, [&](const Group& g) { return g.is_open && has_same_key(g); });
    if (group == groups_.end()) {
      group = open_group();
      group->key = key;
      group->alignment = int64_t{1} << std::min(form.base_trailing_zeros, 4U);
    }
    (is_store ? group->stores : group->loads).push_back(added);
  }

  /// Opens an unused group. If all are open, an arbitrary one is flushed and reused.
  std::array<Group, kMaxOpenGroups>::iterator open_group() {
    auto group = std::ranges::find(groups_, false, &Group::is_open);
    if (group == groups_.end()) {
      group = groups_.begin() + next_sequence_ % kMaxOpenGroups;
      flush(*group);
    }
    group->is_open = true;
    return group;
  }

  template <typename Predicate>
  void flush_groups(const Predicate& should_flush) {
    for (Group& group : groups_) {
      if (group.is_open && should_flush(group)) flush(group);
    }
  }

  /// Merges the group's accesses, and leaves it empty and closed.
  void flush(Group& group) {
    std::ranges::sort(group.loads, {}, &Access::begin);
    for (Accesses rest = group.loads; !rest.empty();) rest = rest.subspan(merge_loads(group, rest));
    std::ranges::sort(group.stores, {}, &Access::begin);
    for (Accesses rest = group.stores; !rest.empty();)
      rest = rest.subspan(merge_stores(group, rest));
    group.loads.clear();
    group.stores.clear();
    group.is_open = false;
  }

  /// Whether one message may cover the bytes from `lowest.begin` to `end`.
  ///
  /// The danger is wrap-around. A message that starts just below address 0 is out of bounds as a
  /// whole, although its later parts, as separate accesses, would have wrapped into the buffer.
  /// That cannot happen within one aligned block, or if the first address is known not to be
  /// negative. Without robust access, an access out of bounds is undefined, so any span would be
  /// legal. The likeliest wrap is still avoided: offsets that change sign, as in a[i - 1] and a[i].
  bool is_safe_to_span(const Group& group, const Access& lowest, int64_t end) const {
    if ((lowest.begin & -group.alignment) == ((end - 1) & -group.alignment)) return true;
    if (ranges_.is_non_negative(address_of(lowest.value))) return true;
    return !target_.robust_access && (lowest.begin < 0) == (end <= 0);
  }

  /// The size in bytes of the elements in which a load may be made. A byte or a word is widened, up
  /// to a dword, as far as the base's alignment allows.
  int64_t element_size(const Group& group, const Access& load) const {
    return std::max<int64_t>(size_in_bytes(function_.type(load.value)),
                             std::min<int64_t>(group.alignment, 4));
  }

  /// Builds `instruction` as an access at `offset` from the group's base. Its descriptor is that of
  /// `model`, and its address is computed from that of `model`.
  Value build_access(const Access& model, Instruction instruction, int64_t offset,
                     std::span<const Value> values) {
    const uint32_t at = address_operand(instruction.op);
    std::array<Value, 6> operands{function_.operand(model.value, 0)};
    operands[at] = add_constant(b_, address_of(model.value), offset - model.offset);
    std::ranges::copy(values, operands.begin() + at + 1);
    return b_.emit(instruction, std::span(operands).first(at + 1 + values.size()));
  }

  /// Merges as many of the first `loads`, which are sorted by offset, as fit in one message.
  /// Returns how many it has dealt with, at least 1.
  size_t merge_loads(const Group& group, Accesses loads) {
    const int64_t element_bytes = element_size(group, loads[0]);
    if (const size_t count = element_bytes < 4 ? merge_unaligned(group, loads) : 0) return count;
    const auto align_down = [&](int64_t offset) {
      return element_bytes <= group.alignment ? offset & -element_bytes : offset;
    };
    const int64_t begin = align_down(loads[0].begin);
    int64_t end = loads[0].end;
    size_t count = 1;
    for (; count < loads.size() && element_size(group, loads[count]) == element_bytes; ++count) {
      const int64_t new_end = std::max(end, loads[count].end);
      // Only dwords form vectors. Smaller loads merge within a single element.
      if (new_end - begin > (element_bytes == 4 ? kMaxMessageBytes : element_bytes) ||
          !is_safe_to_span(group, loads[0], new_end))
        break;
      const int64_t dwords = (end - begin + 3) / 4;
      if (!reserve_for_load(loads.first(count + 1), dwords, (new_end - begin + 3) / 4 - dwords))
        break;
      end = new_end;
    }
    Instruction merged = function_[loads[0].value];
    // A lone load is rebuilt only to trim unused components.
    if (count == 1 && end - loads[0].begin == size_in_bytes(merged.type) * merged.components)
      return 1;

    merged.type = element_bytes == 4 ? Type::B32 : element_bytes == 2 ? Type::B16 : Type::B8;
    merged.components = static_cast<uint8_t>((end - begin + element_bytes - 1) / element_bytes);
    replace_loads(loads.first(count), merged, begin);
    return count;
  }

  /// Whether the register pressure lets the last of `loads` add `added` dwords to the `dwords` of
  /// the others. Whichever of the two is later moves up to the other.
  bool reserve_for_load(Accesses loads, int64_t dwords, int64_t added) {
    const Access first = std::ranges::min(loads.first(loads.size() - 1), {}, &Access::sequence);
    const Access& joining = loads.back();
    return joining.sequence > first.sequence ? reserve(first, joining, added)
                                             : reserve(joining, first, dwords);
  }

  /// Likewise for the last of `stores`. Whichever side is earlier moves down to the other.
  bool reserve_for_store(Accesses stores) {
    const Access last = std::ranges::max(stores.first(stores.size() - 1), {}, &Access::sequence);
    const Access& joining = stores.back();
    return joining.sequence > last.sequence
               ? reserve(last, joining, (joining.begin - stores[0].begin + 3) / 4)
               : reserve(joining, last, (joining.end - joining.begin + 3) / 4);
  }

  /// Records that `dwords` more are live from one access to another, if they fit.
  bool reserve(const Access& from, const Access& to, int64_t dwords) {
    if (dwords == 0) return true;
    if (!demand_) demand_.emplace(function_, target_.simd_width);
    const uint32_t lanes = demand_->uniformity().is_uniform(to.value) ? 1 : target_.simd_width;
    return demand_->reserve(from.value, to.value, static_cast<int32_t>(4 * dwords * lanes),
                            Saving::Message);
  }

  /// Where the base may be misaligned, merges the first small loads into one unaligned word or
  /// dword. Returns their number, or 0. Such a load is out of bounds as a whole if any of its bytes
  /// is, so the loads must span exactly 2 or 4 bytes.
  size_t merge_unaligned(const Group& group, Accesses loads) {
    if (!target_.unaligned_loads || target_.robust_access) return 0;
    const int64_t begin = loads[0].begin;
    size_t count = 0;
    int64_t size = element_size(group, loads[0]);
    for (size_t i = 1; i < loads.size() && loads[i].end - begin <= 4; ++i) {
      const int64_t span = loads[i].end - begin;
      if (function_.type(loads[i].value) != function_.type(loads[0].value)) break;
      if (span == 3 || !is_safe_to_span(group, loads[0], loads[i].end)) continue;
      // Loads within one aligned element are left to merge_loads.
      if (span <= size && count == 0) continue;
      size = span;
      count = i + 1;
    }
    if (count == 0) return 0;
    Instruction merged = function_[loads[0].value];
    merged.type = size == 4 ? Type::B32 : Type::B16;
    merged.immediate = kUnaligned;
    replace_loads(loads.first(count), merged, begin);
    return count;
  }

  /// Builds `merged` at offset `begin`, before the earliest of `loads`, and replaces each of them
  /// by its part of the result.
  void replace_loads(Accesses loads, const Instruction& merged, int64_t begin) {
    const int64_t element_bytes = size_in_bytes(merged.type);
    const Access first = std::ranges::min(loads, {}, &Access::sequence);
    b_.stand_in_for(first.value);
    const Value load = build_access(first, merged, begin, {});
    std::array<Value, 4> elements;
    for (uint32_t i = 0; i < merged.components; ++i) elements[i] = component(b_, load, i);
    for (const Access& old : loads) {
      const Type type = function_.type(old.value);
      const int64_t size = size_in_bytes(type);
      std::array<Value, 4> parts;
      b_.stand_in_for(old.value);
      for (int64_t at = old.begin; at < old.end; at += size) {
        parts[(at - old.offset) / size] = b_.unpack(type, elements[(at - begin) / element_bytes],
                                                    (at - begin) % element_bytes / size);
      }
      replace_components(function_, old.value, parts);
    }
  }

  /// Merges as many of the first `stores`, which are sorted by offset, as are contiguous, have one
  /// type and fill whole aligned dwords. Returns how many it has dealt with, at least 1.
  size_t merge_stores(const Group& group, Accesses stores) {
    const Type type = moved_type(function_, stores[0].value);
    const int64_t begin = stores[0].begin;
    if (type != Type::B32 && (group.alignment < 4 || begin % 4 != 0)) return 1;
    size_t count = 1;
    for (size_t i = 1; i < stores.size(); ++i) {
      if (stores[i].begin != stores[i - 1].end || moved_type(function_, stores[i].value) != type)
        break;
      if (stores[i].end - begin > kMaxMessageBytes ||
          !is_safe_to_span(group, stores[0], stores[i].end) ||
          !reserve_for_store(stores.first(i + 1)))
        break;
      if ((stores[i].end - begin) % 4 == 0) count = i + 1;
    }
    if (count == 1) return 1;

    std::vector<Value> values;
    for (const Access& store : stores.first(count)) {
      for (Value value : stored_values(store.value)) values.push_back(value);
    }
    const Access last = std::ranges::max(stores.first(count), {}, &Access::sequence);
    b_.stand_in_for(last.value);
    // Pack bytes or words into dwords, in place. For dwords, the Pack folds away.
    const size_t parts = 4 / size_in_bytes(type);
    for (size_t i = 0; i < values.size() / parts; ++i) {
      values[i] =
          b_.emit({.op = Op::Pack, .type = Type::B32}, std::span(values).subspan(i * parts, parts));
    }
    build_access(stores[0], function_[last.value], begin,
                 std::span(values).first(values.size() / parts));
    for (const Access& store : stores.first(count)) function_.erase(store.value);
    return count;
  }

  Function& function_;
  const Target& target_;
  Ranges ranges_;
  Builder b_{function_};
  /// Computed on first use, since many shaders have nothing to merge.
  std::optional<RegisterDemand> demand_;
  std::array<Group, kMaxOpenGroups> groups_;
  uint32_t next_sequence_ = 0;
};

}  // namespace

void combine_accesses(Shader& shader, const Target& target) { Combiner(shader, target).run(); }

}  // namespace genvk::ir
