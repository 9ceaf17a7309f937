// Small, long-lived pieces of GPU memory: kernels, events and query results.
#pragma once

#include <map>
#include <mutex>

#include "icd/drm/bo.h"
#include "icd/range_allocator.h"

namespace genvk::icd {

/// Shares out mapped, resident buffer objects. Safe to use from many threads.
class Heap {
  struct Chunk;

 public:
  /// Aligned to a cache line. Its first contents are unspecified.
  class Block {
   public:
    Block(Heap& heap, uint64_t size);
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    ~Block();

    drm::Address address() const { return {&chunk_->bo, offset_}; }
    std::byte* data() const { return chunk_->data + offset_; }

   private:
    Heap& heap_;
    uint64_t size_;
    Chunk* chunk_ = nullptr;
    uint64_t offset_ = 0;
  };

  Heap(drm::Connection& connection, uint64_t chunk_bytes, bool cpu_cached)
      : connection_(connection), chunk_bytes_(chunk_bytes), cpu_cached_(cpu_cached) {}

 private:
  struct Chunk {
    Chunk(const Heap& heap, uint64_t start, uint64_t size);

    /// Of its bytes in `free_`.
    uint64_t start;
    drm::Bo bo;
    std::byte* data;
    size_t blocks = 0;
  };

  void add_chunk(uint64_t size);

  drm::Connection& connection_;
  uint64_t chunk_bytes_;
  bool cpu_cached_;
  std::mutex mutex_;
  /// The free bytes of all chunks, which lie one after another here. The first starts at 0.
  RangeAllocator free_;
  uint64_t next_start_ = 0;
  /// By their starts.
  std::map<uint64_t, Chunk> chunks_;
};

}  // namespace genvk::icd
