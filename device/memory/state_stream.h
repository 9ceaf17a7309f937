// A bump allocator for the states of one recording: binding tables, surface states, sampler states,
// interface descriptors and constants.
//
// The current block is the GPU's surface state heap, and lies within its dynamic state heap. The
// pointer to a binding table has only 16 bits, so tables have a region of their own at the start:
//
//   | binding tables (1/16 of the block, at most 64 KiB) | all other states |
//
// When either region is full, the stream starts a larger block. A block may be write-combined, so
// the CPU only writes to it.
#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "device/memory/bo_cache.h"

namespace genvk::device {

class StateStream {
 public:
  explicit StateStream(BoCache& cache) : cache_(cache) {}

  bool has_room(uint32_t table_bytes, uint32_t state_bytes) const {
    return next_table_ + table_bytes <= tables_end_ && next_state_ + state_bytes <= end_;
  }
  /// Starts a new block with at least that much room. Offsets into the old block are not valid in
  /// it.
  void start_block(uint32_t table_bytes, uint32_t state_bytes);

  /// These two return an offset in the current block. has_room() must have allowed for the size,
  /// rounded up to its alignment.
  uint32_t allocate_table(uint32_t bytes) {
    return std::exchange(next_table_, next_table_ + align_up(bytes, kTableAlignment));
  }
  uint32_t allocate(uint32_t bytes) {
    return std::exchange(next_state_, next_state_ + align_up(bytes, kStateAlignment));
  }
  void align(uint32_t alignment) { next_state_ = align_up(next_state_, alignment); }

  std::byte* at(uint32_t offset) const { return data_ + offset; }
  Bo& block() const { return *blocks_.back(); }
  std::span<const std::unique_ptr<Bo>> blocks() const { return blocks_; }

  /// Returns all blocks to the cache.
  void reset();

  static constexpr uint32_t kTableAlignment = 32;
  static constexpr uint32_t kStateAlignment = 64;

 private:
  static constexpr uint32_t kFirstBlockBytes = 16 << 10;

  BoCache& cache_;
  std::vector<std::unique_ptr<Bo>> blocks_;
  /// The size of the latest block. It survives reset(), so that recording the same commands again
  /// needs fewer blocks.
  uint32_t block_bytes_ = kFirstBlockBytes;
  std::byte* data_ = nullptr;
  uint32_t next_table_ = 0;
  uint32_t tables_end_ = 0;
  uint32_t next_state_ = 0;
  uint32_t end_ = 0;
};

}  // namespace genvk::device
