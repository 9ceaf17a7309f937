#include "icd/gpu/heap.h"

#include <algorithm>

#include "icd/align.h"

namespace genvk::icd {
namespace {

/// The EU fetches instructions past the end of a kernel, and must find a page there.
constexpr uint64_t kPrefetchBytes = 1024;

}  // namespace

Heap::Chunk::Chunk(const Heap& heap, uint64_t size)
    : bo(heap.connection_, size, {.cpu_cached = heap.cpu_cached_, .resident = true}),
      data(bo.map()),
      space(0, size - kPrefetchBytes) {}

Heap::Block::Block(Heap& heap, uint64_t size)
    : heap_(heap), size_(align_up(size, kCacheLineBytes)) {
  const std::scoped_lock lock(heap.mutex_);
  std::optional<uint64_t> offset;
  for (auto chunk = heap.chunks_.begin(); !offset; ++chunk) {
    if (chunk == heap.chunks_.end()) {
      chunk =
          heap.chunks_.emplace(chunk, heap, std::max(heap.chunk_bytes_, size_ + kPrefetchBytes));
    }
    chunk_ = &*chunk;
    offset = chunk->space.allocate(size_);
  }
  offset_ = *offset;
  ++chunk_->blocks;
}

Heap::Block::~Block() {
  const std::scoped_lock lock(heap_.mutex_);
  chunk_->space.release(offset_, size_);
  // The first chunk stays, so that making and destroying one object calls the kernel no more.
  if (--chunk_->blocks == 0 && chunk_ != &heap_.chunks_.front()) {
    heap_.chunks_.remove_if([this](const Chunk& chunk) { return &chunk == chunk_; });
  }
}

}  // namespace genvk::icd
