// Recycles the buffer objects of batches and state blocks, because a new object costs system calls
// and page faults.
#pragma once

#include <array>
#include <bit>
#include <memory>
#include <utility>
#include <vector>

#include "device/base/align.h"
#include "device/drm/bo.h"

namespace genvk::device {

/// Not thread-safe: each command pool has its own, and so has the queue.
class BoCache {
 public:
  explicit BoCache(Connection& connection) : connection_(connection) {}

  /// Returns an idle or new object of at least `size` bytes.
  std::unique_ptr<Bo> take(uint64_t size) {
    size = std::bit_ceil(align_up(size, kPageBytes));
    Idle& idle = idle_[std::countr_zero(size)];
    if (idle.empty()) {
      // Where there is a descriptor heap, commands name states by 32-bit offsets from its base.
      return std::make_unique<Bo>(connection_, size, BoOptions{.low_address = true});
    }
    std::unique_ptr<Bo> bo = std::move(idle.back());
    idle.pop_back();
    return bo;
  }

  /// The GPU must have finished with `bo`. This cannot throw, because resetting or freeing a
  /// command buffer may not fail.
  void give_back(std::unique_ptr<Bo> bo) noexcept {
    bo->clear_relocations();
    try {
      Idle& idle = idle_[std::bit_width(bo->size()) - 1];
      idle.push_back(std::move(bo));
    } catch (const std::bad_alloc&) {
      bo.reset();
    }
  }

  /// Frees all idle objects.
  void trim() {
    for (Idle& idle : idle_) idle.clear();
  }

 private:
  using Idle = std::vector<std::unique_ptr<Bo>>;

  Connection& connection_;
  /// The idle objects, indexed by the base-2 logarithm of their size.
  std::array<Idle, 64> idle_;
};

}  // namespace genvk::device
