// A cache of byte strings on disk, which many processes share without a lock.
//
// Each entry is a file that is named by its key, and holds that key and a checksum. It is renamed
// into place when it is whole, so a reader sees all of an entry or none. The first hexadecimal
// digit of the key picks one of 16 folders. Each folder may take a sixteenth of the size limit, and
// a writer evicts the least recently used entries of its own folder alone.
//
// No failure is an error: a cache that cannot be read or written only makes builds slower.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "support/hash.h"

namespace genvk::toolchain {

class DiskCache {
 public:
  /// An empty folder name or a limit of 0 turns the cache off.
  DiskCache(std::string folder, uint64_t max_bytes);
  /// The folder is GENVK_CACHE_DIR, or else genvk in the user's cache folder. GENVK_CACHE_MIB is
  /// the limit, and 512 by default.
  static DiskCache from_environment();

  /// Returns nothing if the entry is missing or damaged.
  std::optional<std::vector<std::byte>> find(const Hash& key) const;
  void store(const Hash& key, const std::vector<std::byte>& value) const;

 private:
  std::string path_of(const Hash& key) const;

  std::string folder_;
  /// The limit of each of the 16 folders, or 0 if the cache is off.
  uint64_t folder_bytes_;
};

}  // namespace genvk::toolchain
