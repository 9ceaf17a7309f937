#include "device/drm/allocation_table.h"

#include <algorithm>

#include "abi/driver_buffers.h"
#include "device/base/error.h"

namespace genvk::device {
namespace {

constexpr uint32_t kEntries = kMaxAllocations + 1;

}  // namespace

AllocationTable::AllocationTable(Connection& connection)
    : bo_(connection, uint64_t{kEntries} * abi::kAllocationEntryBytes, {}),
      free_entries_(1, kEntries) {}

uint32_t AllocationTable::add(const Bo& target) {
  const std::optional<uint64_t> entry = free_entries_.allocate(1);
  if (!entry) throw Error(Failure::TooManyAllocations);
  try {
    relocation_of_entry_.resize(std::max<size_t>(relocation_of_entry_.size(), *entry + 1));
    relocation_of_entry_[*entry] = bo_.relocations_.size();
    bo_.add_relocation(*entry * abi::kAllocationEntryBytes, Address{&target});
  } catch (...) {
    free_entries_.release(*entry, 1);
    throw;
  }
  return *entry;
}

void AllocationTable::remove(uint32_t entry) noexcept {
  std::vector<drm_i915_gem_relocation_entry>& relocations = bo_.relocations_;
  const uint32_t index = relocation_of_entry_[entry];
  // Move the last relocation into the freed position.
  relocation_of_entry_[relocations.back().offset / abi::kAllocationEntryBytes] = index;
  relocations[index] = relocations.back();
  relocations.pop_back();
  free_entries_.release(entry, 1);
}

}  // namespace genvk::device
