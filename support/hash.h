// 128-bit hashes (XXH3), for the keys and checksums of caches and for UUIDs.
#pragma once

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include <array>
#include <cstdint>
#include <span>
#include <type_traits>

namespace genvk {

using Hash = std::array<uint64_t, 2>;

class Hasher {
 public:
  Hasher() { XXH3_128bits_reset(&state_); }

  template <typename T>
    requires std::has_unique_object_representations_v<T>
  Hasher& add(const T& value) {
    XXH3_128bits_update(&state_, &value, sizeof value);
    return *this;
  }

  /// This hashes the length too, so that neighbouring spans cannot trade elements and keep their
  /// hash.
  template <typename T>
    requires std::has_unique_object_representations_v<T>
  Hasher& add(std::span<T> values) {
    add(values.size());
    XXH3_128bits_update(&state_, values.data(), values.size_bytes());
    return *this;
  }

  Hash finish() const {
    const XXH128_hash_t hash = XXH3_128bits_digest(&state_);
    return {hash.low64, hash.high64};
  }

 private:
  XXH3_state_t state_{};
};

}  // namespace genvk
