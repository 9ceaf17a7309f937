#include "device/memory/state_stream.h"

#include <algorithm>
#include <bit>

namespace genvk::device {
namespace {

constexpr uint32_t kMaxTableRegion = 64 << 10;
/// A block's size divided by that of its region for binding tables. A dispatch's other states take
/// about this many times the bytes of its table.
constexpr uint32_t kBlockToTableRatio = 16;
constexpr uint32_t kMaxBlockBytes = kMaxTableRegion * kBlockToTableRatio;

}  // namespace

void StateStream::start_block(uint32_t table_bytes, uint32_t state_bytes) {
  if (!blocks_.empty()) block_bytes_ = std::min(4 * block_bytes_, kMaxBlockBytes);
  const uint32_t size =
      std::bit_ceil(std::max({block_bytes_, 2 * state_bytes, kBlockToTableRatio * table_bytes}));
  std::unique_ptr<Bo> block = cache_.take(size);
  std::byte* data = block->map();
  blocks_.push_back(std::move(block));
  data_ = data;
  next_table_ = 0;
  next_state_ = tables_end_ = std::min(size / kBlockToTableRatio, kMaxTableRegion);
  end_ = size;
}

void StateStream::reset() {
  next_table_ = tables_end_ = next_state_ = end_ = 0;
  for (std::unique_ptr<Bo>& block : std::exchange(blocks_, {})) {
    cache_.give_back(std::move(block));
  }
}

}  // namespace genvk::device
