#include "simulator/eu/garbage.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace genvk::sim::eu {
namespace {

constexpr size_t kPoolWords = 1024;
constexpr size_t kStartingWords = 256;
constexpr size_t kLongestCopy = (kPoolWords - kStartingWords) * sizeof(uint64_t);

constexpr auto kPool = [] {
  std::array<uint64_t, kPoolWords> pool{};
  for (size_t i = 0; i < pool.size(); ++i) pool[i] = garbage(i);
  return pool;
}();

}  // namespace

void fill_with_garbage(std::span<std::byte> bytes, uint64_t key) {
  for (size_t done = 0; done < bytes.size(); done += kLongestCopy) {
    key = garbage(key);
    std::memcpy(&bytes[done], &kPool[key % kStartingWords],
                std::min(kLongestCopy, bytes.size() - done));
  }
}

}  // namespace genvk::sim::eu
