#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "gen_ir/analysis/scopes.h"
#include "gen_ir/function.h"
#include "gen_ir/op_info.h"

namespace genvk::ir {

/// It sums the operands' hashes, so their order does not matter.
inline uint32_t hash_instruction(const Instruction& instruction, std::span<const Value> operands,
                                 uint32_t epoch) {
  uint64_t sum = instruction.immediate;
  for (Value operand : operands) sum += mix_hash(0, operand.index);
  return static_cast<uint32_t>(
      mix_hash(uint64_t{epoch} << 8 | static_cast<uint8_t>(instruction.op), sum));
}

/// Whether `other` is the same operation on the same operands.
inline bool are_alike(const Function& function, const Instruction& a, std::span<const Value> x,
                      Value other) {
  const Instruction& b = function[other];
  if (a.op != b.op || a.type != b.type || a.components != b.components) return false;
  const auto y = function.operands(other);
  if (a.immediate != b.immediate || x.size() != y.size()) return false;
  const size_t skipped = has(a.op, kCommutative) && x[0] == y[1] && x[1] == y[0] ? 2 : 0;
  return std::equal(x.begin() + skipped, x.end(), y.begin() + skipped);
}

/// The values seen so far on a walk, by a hash of what they compute. Entries of scopes that have
/// closed, and of erased values, are overwritten when they are next met.
class ValueTable {
 public:
  ValueTable(const Function& function, const Scopes& scopes, uint32_t expected_count);

  /// An available value with this hash for which `is_equal` holds.
  template <typename IsEqual>
  Value find(uint32_t hash, const IsEqual& is_equal) const {
    for (uint32_t probe = hash;; ++probe) {
      const Entry& entry = entries_[probe & (entries_.size() - 1)];
      if (!entry.value || (entry.hash == hash && is_available(entry) && is_equal(entry.value)))
        return entry.value;
    }
  }

  /// The same, but if there is none, it adds `value`.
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
  void add(Entry& slot, const Entry& entry);

  const Function& function_;
  const Scopes& scopes_;
  std::vector<Entry> entries_;
  uint32_t count_ = 0;
};

}  // namespace genvk::ir
