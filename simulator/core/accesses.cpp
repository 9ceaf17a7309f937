#include "simulator/core/accesses.h"

#include <algorithm>

namespace genvk::sim {

void ByteSet::add(uint64_t address, uint64_t bytes) {
  for (const uint64_t end = address + bytes; address < end;) {
    Page& page = pages_[address / kPageBytes];
    const uint64_t stop = std::min(end, (address / kPageBytes + 1) * kPageBytes);
    for (; address < stop; ++address) page[address % kPageBytes] = true;
  }
}

void ByteSet::add(const ByteSet& other) {
  for (const auto& [number, page] : other.pages_) pages_[number] |= page;
}

void ByteSet::add_common(const ByteSet& first, const ByteSet& second) {
  for (const auto& [number, page] : first.pages_) {
    const auto match = second.pages_.find(number);
    if (match != second.pages_.end()) pages_[number] |= page & match->second;
  }
}

std::optional<uint64_t> ByteSet::find_common(const ByteSet& other) const {
  const bool is_smaller = pages_.size() <= other.pages_.size();
  const auto& larger = is_smaller ? other.pages_ : pages_;
  for (const auto& [number, page] : is_smaller ? pages_ : other.pages_) {
    const auto match = larger.find(number);
    if (match == larger.end()) continue;
    const Page common = page & match->second;
    if (common.none()) continue;
    uint64_t byte = 0;
    while (!common[byte]) ++byte;
    return number * kPageBytes + byte;
  }
  return std::nullopt;
}

void Accesses::merge(const Accesses& other) {
  const std::lock_guard lock(mutex_);
  for (size_t i = 0; i < sets_.size(); ++i) sets_[i].add(other.sets_[i]);
}

}  // namespace genvk::sim
