#include "gen_ir/optimize/value_table.h"

#include <bit>
#include <utility>

namespace genvk::ir {

ValueTable::ValueTable(const Function& function, const Scopes& scopes, uint32_t expected_count)
    : function_(function), scopes_(scopes), entries_(std::bit_ceil(2 * expected_count + 16)) {}

void ValueTable::add(Entry& slot, const Entry& entry) {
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

}  // namespace genvk::ir
