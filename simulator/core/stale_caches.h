// The contents of the GPU's caches, for a run in which a missing flush must give old data.
//
// Each cache keeps its own copy of the lines that were accessed through it, and is never short of
// room. That is the worst that the hardware may do: a write reaches memory only when its cache is
// flushed, and a line is fetched again only after its cache has been flushed or invalidated.
//
// For example, a walker adds 1 to a word of 4 through the data cache. The sampler, the command
// streamer and the host go on reading 4 until a PIPE_CONTROL flushes that cache. If the sampler has
// read the word before, it gives 4 until the texture cache is invalidated too.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "simulator/core/accesses.h"
#include "simulator/core/address_space.h"

namespace genvk::sim {

/// Lives for one batch: the kernel invalidates every cache before it, and flushes after it.
class StaleCaches {
 public:
  StaleCaches() = default;
  StaleCaches(const StaleCaches&) = delete;
  StaleCaches& operator=(const StaleCaches&) = delete;
  ~StaleCaches() { empty_all(); }

  /// Returns the cache's copy of some bytes of `object`, and counts them as written unless `use` is
  /// a read. The copy stays until the cache is emptied. Safe to call from several host threads.
  std::byte* access(Cache cache, Use use, const Mapping& object, uint64_t offset, uint64_t bytes);

  /// Writes the cache's written bytes to memory, and drops all its lines.
  void empty(Cache cache);
  void empty_all();

 private:
  struct Copy {
    std::byte* memory = nullptr;
    /// As large as the object, so that an access of several lines is contiguous. The host supplies
    /// only the pages that are touched.
    std::unique_ptr<std::byte[]> bytes;
    /// For each line that the cache holds, a bit for each of its bytes that has been written.
    std::unordered_map<uint64_t, uint64_t> lines;
  };

  /// Each cache's copies, by Mapping::id.
  std::array<std::unordered_map<uint64_t, Copy>, kCacheCount> copies_;
  std::mutex mutex_;
};

/// One way from a message to memory.
struct CachePath {
  StaleCaches* caches = nullptr;  ///< Null if memory is coherent.
  Cache cache = Cache::Data;
  Use use = Use::Read;
};

}  // namespace genvk::sim
