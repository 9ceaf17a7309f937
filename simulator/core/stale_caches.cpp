#include "simulator/core/stale_caches.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace genvk::sim {
namespace {

constexpr uint64_t kLineBytes = 64;

}  // namespace

std::byte* StaleCaches::access(Cache cache, Use use, const Mapping& object, uint64_t offset,
                               uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  Copy& copy = copies_[static_cast<size_t>(cache)][object.id];
  if (!copy.bytes) {
    copy.memory = object.host;
    copy.bytes = std::make_unique_for_overwrite<std::byte[]>(object.size);
  }
  const uint64_t end = offset + bytes;
  for (uint64_t start = offset / kLineBytes * kLineBytes; start < end; start += kLineBytes) {
    const auto [line, is_miss] = copy.lines.try_emplace(start);
    if (is_miss) std::memcpy(&copy.bytes[start], object.host + start, kLineBytes);
    if (use == Use::Read) continue;
    const uint64_t first = std::max(start, offset);
    const uint64_t count = std::min(start + kLineBytes, end) - first;
    line->second |= ~uint64_t{0} >> (kLineBytes - count) << (first - start);
  }
  return &copy.bytes[offset];
}

void StaleCaches::empty(Cache cache) {
  auto& copies = copies_[static_cast<size_t>(cache)];
  for (const auto& [id, copy] : copies) {
    for (const auto& [start, written] : copy.lines) {
      for (uint64_t rest = written; rest != 0; rest &= rest - 1) {
        const uint64_t offset = start + std::countr_zero(rest);
        copy.memory[offset] = copy.bytes[offset];
      }
    }
  }
  copies.clear();
}

void StaleCaches::empty_all() {
  for (size_t index = 0; index < kCacheCount; ++index) empty(static_cast<Cache>(index));
}

}  // namespace genvk::sim
