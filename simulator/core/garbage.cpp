#include "simulator/core/garbage.h"

#include <algorithm>
#include <array>

namespace genvk::sim::eu {
namespace {

constexpr size_t kPoolWords = 2 * kGarbagePageBytes / sizeof(uint64_t);

alignas(64) constexpr auto kPool = [] {
  std::array<uint64_t, kPoolWords> pool{};
  for (size_t i = 0; i < pool.size(); ++i) pool[i] = garbage(i);
  return pool;
}();

}  // namespace

const std::byte* garbage_page(uint64_t key) {
  constexpr size_t kStep = 32;
  return std::as_bytes(std::span(kPool)).data() +
         garbage(key) % (kGarbagePageBytes / kStep) * kStep;
}

void fill_with_garbage(std::span<std::byte> bytes, uint64_t key) {
  for (size_t done = 0; done < bytes.size(); done += kGarbagePageBytes) {
    std::copy_n(garbage_page(key + done), std::min(kGarbagePageBytes, bytes.size() - done),
                &bytes[done]);
  }
}

}  // namespace genvk::sim::eu
