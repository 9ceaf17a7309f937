// The scoped hash table of value numbering: it finds an equal value that dominates the position of
// a walk over the list.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "gen_ir/analysis/scopes.h"
#include "gen_ir/core/function.h"

namespace genvk::ir {

/// The operands' hashes are summed, so swapped operands of a commutative operation hash alike.
/// `epoch` is the version of the memory that a load reads, or 0.
inline uint32_t hash_instruction(const Instruction& instruction, std::span<const Value> operands,
                                 uint32_t epoch) {
  uint64_t sum = instruction.immediate;
  for (Value operand : operands) sum += mix_hash(0, operand.index);
  return static_cast<uint32_t>(
      mix_hash(uint64_t{epoch} << 8 | static_cast<uint8_t>(instruction.op), sum));
}

/// Whether `other` computes the operation `a` on the operands `x`.
inline bool computes_same(const Function& function, const Instruction& a, std::span<const Value> x,
                          Value other) {
  const Instruction& b = function[other];
  if (a.op != b.op || a.type != b.type || a.components != b.components) return false;
  const auto y = function.operands(other);
  if (a.immediate != b.immediate || x.size() != y.size()) return false;
  const size_t skipped = has(a.op, kCommutative) && x[0] == y[1] && x[1] == y[0] ? 2 : 0;
  return std::equal(x.begin() + skipped, x.end(), y.begin() + skipped);
}

/// An open-addressed table of the values seen so far. A value is available while it is not erased
/// and its scope is open. Stale entries are not removed, but overwritten when they are next met.
class ValueTable {
 public:
  ValueTable(const Function& function, const Scopes& scopes, uint32_t expected_count)
      : function_(function), scopes_(scopes), entries_(std::bit_ceil(2 * expected_count + 16)) {}

  /// Returns an available value with this hash for which `is_equal` holds, or null.
  template <typename IsEqual>
  Value find(uint32_t hash, const IsEqual& is_equal) const {
    for (uint32_t probe = hash;; ++probe) {
      const Entry& entry = entries_[probe & (entries_.size() - 1)];
      if (!entry.value || (entry.hash == hash && is_available(entry) && is_equal(entry.value)))
        return entry.value;
    }
  }

  /// Like find(), but adds `value` if it returns null.
  template <typename IsEqual>
  Value find_or_add(Value value, uint32_t hash, const IsEqual& is_equal) {
    Entry* stale = nullptr;
    for (uint32_t probe = hash;; ++probe) {
      Entry& entry = entries_[probe & (entries_.size() - 1)];
      if (!entry.value) {
        add(stale != nullptr ? *stale : entry, {value, hash, scopes_.current()});
        return {};
      }
      if (entry.hash != hash) continue;
      if (!is_available(entry)) {
        stale = &entry;
      } else if (is_equal(entry.value)) {
        return entry.value;
      }
    }
  }

 private:
  struct Entry {
    Value value;
    uint32_t hash = 0;
    uint32_t scope = 0;
  };

  bool is_available(const Entry& entry) const {
    return scopes_.is_open(entry.scope) && !function_.is_erased(entry.value);
  }

  /// Fills the slot. A table that is then over half full doubles, and drops its stale entries.
  void add(Entry& slot, const Entry& entry) {
    if (!slot.value) ++count_;
    slot = entry;
    if (2 * count_ <= entries_.size()) return;
    const auto old = std::exchange(entries_, std::vector<Entry>(2 * entries_.size()));
    count_ = 0;
    for (const Entry& kept : old) {
      if (!kept.value || !is_available(kept)) continue;
      uint32_t probe = kept.hash;
      while (entries_[probe & (entries_.size() - 1)].value) ++probe;
      entries_[probe & (entries_.size() - 1)] = kept;
      ++count_;
    }
  }

  const Function& function_;
  const Scopes& scopes_;
  std::vector<Entry> entries_;
  uint32_t count_ = 0;
};

}  // namespace genvk::ir
