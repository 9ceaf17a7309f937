#include "icd/gpu/heap.h"

#include <algorithm>

#include "icd/align.h"

namespace genvk::icd {
namespace {

/// The EU fetches instructions past the end of a kernel, and must find a page there.
constexpr uint64_t kPrefetchBytes = 1024;

}  // namespace

Heap::Chunk::Chunk(const Heap& heap, uint64_t start, uint64_t size)
    : start(start),
      bo(heap.connection_, size, {.cpu_cached = heap.cpu_cached_, .resident = true}),
      data(bo.map()) {}

/// The bytes kept for prefetching also keep the holes of two chunks from joining.
void Heap::add_chunk(uint64_t size) {
  const auto chunk = chunks_.try_emplace(next_start_, *this, next_start_, size).first;
  try {
    free_.add(next_start_, size - kPrefetchBytes);
  } catch (...) {
    chunks_.erase(chunk);
    throw;
  }
  next_start_ += chunk->second.bo.size();
}

Heap::Block::Block(Heap& heap, uint64_t size)
    : heap_(heap), size_(align_up(size, kCacheLineBytes)) {
  const std::scoped_lock lock(heap.mutex_);
  std::optional<uint64_t> start = heap.free_.allocate(size_);
  while (!start) {
    heap.add_chunk(std::max(heap.chunk_bytes_, size_ + kPrefetchBytes));
    start = heap.free_.allocate(size_);
  }
  chunk_ = &std::prev(heap.chunks_.upper_bound(*start))->second;
  offset_ = *start - chunk_->start;
  ++chunk_->blocks;
}

Heap::Block::~Block() {
  const std::scoped_lock lock(heap_.mutex_);
  const uint64_t start = chunk_->start;
  heap_.free_.release(start + offset_, size_);
  // The first chunk stays, so that making and destroying one object calls the kernel no more.
  if (--chunk_->blocks == 0 && start != 0) {
    heap_.free_.remove(start, start + chunk_->bo.size());
    heap_.chunks_.erase(start);
  }
}

}  // namespace genvk::icd
