#pragma once

#include <cstdint>
#include <vector>

#include "gen_ir/analysis/scopes.h"
#include "gen_ir/function.h"

namespace genvk::ir {

/// The values seen so far on a walk, by a hash of what they compute. Entries of scopes that have
/// closed, and of erased values, are overwritten when they are next met.
class ValueTable {
 public:
  ValueTable(const Function& function, const Scopes& scopes, uint32_t expected_count);

  /// An available value with this hash for which `is_equal` holds. If there is none, adds `value`.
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
