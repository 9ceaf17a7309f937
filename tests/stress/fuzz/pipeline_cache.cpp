// Any bytes load, and what was taken from them survives a save and another load.
#include "tests/stress/fuzz/cache_data.h"
#include "tests/stress/fuzz/fuzz_target.h"

namespace genvk::fuzz {
namespace {

/// Puts the checksums right, since no mutation would get past them.
void reseal(std::span<std::byte> data) {
  struct EntryHeader {
    Hash checksum;
    uint64_t length;
  } entry{};
  data = data.subspan(std::min(data.size(), sizeof(VkPipelineCacheHeaderVersionOne)));
  while (data.size() >= sizeof entry) {
    std::memcpy(&entry, data.data(), sizeof entry);
    if (entry.length > data.size() - sizeof entry) return;
    entry.checksum = Hasher().add(data.subspan(sizeof entry, entry.length)).finish();
    std::memcpy(data.data(), &entry, sizeof entry);
    data = data.subspan(sizeof entry + entry.length);
  }
}

void load(std::span<const std::byte> data) {
  const std::vector<std::byte> saved = data_of({kDevice, data});
  require(saved.size() <= std::max(data.size(), sizeof(VkPipelineCacheHeaderVersionOne)),
          "a cache holds no more than its data");
  require(data_of({kDevice, saved}) == saved, "a saved cache loads whole");
}

}  // namespace
}  // namespace genvk::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto input = std::as_bytes(std::span(data, size));
  std::vector<std::byte> bytes(input.begin(), input.end());
  genvk::fuzz::load(bytes);
  genvk::fuzz::reseal(bytes);
  genvk::fuzz::load(bytes);
  return 0;
}
