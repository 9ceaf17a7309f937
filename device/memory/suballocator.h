// Allocates small, long-lived blocks of GPU memory, such as kernels, events and query results, from
// larger buffer objects (chunks).
//
// One RangeAllocator serves all chunks. Each chunk gets its own range of that allocator's numbers,
// which are not GPU addresses. A block never spans two chunks.
#pragma once

#include <map>
#include <mutex>

#include "device/base/range_allocator.h"
#include "device/drm/bo.h"

namespace genvk::device {

/// Its chunks are mapped and resident. Safe to use from many threads.
class Suballocator {
  struct Chunk;

 public:
  /// An allocation, aligned to a cache line. Its initial contents are unspecified.
  class Block {
   public:
    Block(Suballocator& allocator, uint64_t size);
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    ~Block();

    Address address() const { return {&chunk_->bo, offset_}; }
    std::byte* data() const { return chunk_->data + offset_; }

   private:
    Suballocator& allocator_;
    uint64_t size_;
    Chunk* chunk_ = nullptr;
    uint64_t offset_ = 0;
  };

  Suballocator(Connection& connection, uint64_t chunk_bytes, bool cpu_cached)
      : connection_(connection), chunk_bytes_(chunk_bytes), cpu_cached_(cpu_cached) {}

 private:
  struct Chunk {
    Chunk(const Suballocator& allocator, uint64_t start, uint64_t size);

    /// The number in `free_` of the chunk's first byte.
    uint64_t start;
    Bo bo;
    std::byte* data;
    size_t blocks = 0;
  };

  void add_chunk(uint64_t size);

  Connection& connection_;
  uint64_t chunk_bytes_;
  bool cpu_cached_;
  std::mutex mutex_;
  /// The free bytes of all chunks. The first chunk starts at 0, and each later one follows the
  /// last.
  RangeAllocator free_;
  uint64_t next_start_ = 0;
  /// Keyed by Chunk::start.
  std::map<uint64_t, Chunk> chunks_;
};

}  // namespace genvk::device
