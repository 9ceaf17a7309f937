#include "simulator/timing/memory/cache.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "simulator/core/garbage.h"

namespace genvk::sim::timing {
namespace {

constexpr unsigned kMinWays = 16;

}  // namespace

Cache::Cache(unsigned bytes)
    : sets_(std::bit_floor(std::max(bytes / kLineBytes / kMinWays, 1U))),
      ways_(bytes / kLineBytes / sets_),
      entries_(size_t{sets_} * ways_) {}

Cache::Lookup Cache::touch(Tag tag) {
  // The hardware's hash is not published. This one spreads any stride, and any run of lines evenly.
  const uint64_t set = (tag + eu::garbage(tag >> std::countr_zero(sets_))) & (sets_ - 1);
  Entry* const ways = &entries_[set * ways_];
  unsigned way = 0;
  while (way + 1 < ways_ && ways[way].tag != tag && ways[way].tag != 0) ++way;
  const Entry found = ways[way];
  const bool hit = found.tag == tag;
  std::copy_backward(ways, ways + way, ways + way + 1);
  ways[0] = hit ? found : Entry{.tag = tag};
  return {ways[0], hit, !hit && found.is_dirty != 0 ? Tag{found.tag} : 0};
}

std::vector<Tag> Cache::take_dirty_lines() {
  std::vector<Tag> tags;
  for (auto set = entries_.begin(); set != entries_.end(); set += ways_) {
    auto kept = set;
    for (auto way = set; way != set + ways_ && way->tag != 0; ++way) {
      const Entry entry = std::exchange(*way, {});
      if (entry.is_dirty != 0) tags.push_back(entry.tag);
      if (entry.is_dirty == 0) *kept++ = entry;
    }
  }
  return tags;
}

void Cache::clear() { std::ranges::fill(entries_, Entry{}); }

}  // namespace genvk::sim::timing
