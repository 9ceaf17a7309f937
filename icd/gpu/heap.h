// Small, long-lived pieces of GPU memory: kernels, events and query results.
#pragma once

#include <list>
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
    Chunk(const Heap& heap, uint64_t size);

    drm::Bo bo;
    std::byte* data;
    RangeAllocator space;
    size_t blocks = 0;
  };

  drm::Connection& connection_;
  uint64_t chunk_bytes_;
  bool cpu_cached_;
  std::mutex mutex_;
  std::list<Chunk> chunks_;
};

}  // namespace genvk::icd
