#include "device/memory/suballocator.h"

#include <algorithm>

#include "device/base/align.h"

namespace genvk::device {
namespace {

/// The bytes that stay unused at the end of each chunk. The EU prefetches instructions past the end
/// of a kernel, and must find a page there.
constexpr uint64_t kPrefetchBytes = 1024;

}  // namespace

Suballocator::Chunk::Chunk(const Suballocator& allocator, uint64_t start, uint64_t size)
    : start(start),
      bo(allocator.connection_, size, {.cpu_cached = allocator.cpu_cached_, .resident = true}),
      data(bo.map()) {}

/// The last kPrefetchBytes of a chunk are never free. That also keeps the holes of two chunks from
/// coalescing.
void Suballocator::add_chunk(uint64_t size) {
  const auto chunk = chunks_.try_emplace(next_start_, *this, next_start_, size).first;
  try {
    free_.add(next_start_, size - kPrefetchBytes);
  } catch (...) {
    chunks_.erase(chunk);
    throw;
  }
  next_start_ += chunk->second.bo.size();
}

Suballocator::Block::Block(Suballocator& allocator, uint64_t size)
    : allocator_(allocator), size_(align_up(size, kCacheLineBytes)) {
  const std::scoped_lock lock(allocator.mutex_);
  std::optional<uint64_t> start = allocator.free_.allocate(size_);
  while (!start) {
    allocator.add_chunk(std::max(allocator.chunk_bytes_, size_ + kPrefetchBytes));
    start = allocator.free_.allocate(size_);
  }
  chunk_ = &std::prev(allocator.chunks_.upper_bound(*start))->second;
  offset_ = *start - chunk_->start;
  ++chunk_->blocks;
}

Suballocator::Block::~Block() {
  const std::scoped_lock lock(allocator_.mutex_);
  const uint64_t start = chunk_->start;
  allocator_.free_.release(start + offset_, size_);
  // Free an empty chunk, but keep the first, so that creating and destroying one object over and
  // over makes no system calls.
  if (--chunk_->blocks == 0 && start != 0) {
    allocator_.free_.remove(start, start + chunk_->bo.size());
    allocator_.chunks_.erase(start);
  }
}

}  // namespace genvk::device
