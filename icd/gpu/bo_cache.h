#pragma once

#include <array>
#include <bit>
#include <memory>
#include <vector>

#include "icd/align.h"
#include "icd/drm/bo.h"

namespace genvk::icd {

/// A command pool's idle batches and state blocks. A new one costs system calls and page faults.
class BoCache {
 public:
  explicit BoCache(drm::Connection& connection) : connection_(connection) {}

  /// One of at least `size` bytes.
  std::unique_ptr<drm::Bo> take(uint64_t size) {
    size = std::bit_ceil(align_up(size, kPageBytes));
    Idle& idle = idle_[std::countr_zero(size)];
    if (idle.empty()) {
      // States are named by 32-bit offsets from the descriptor heap, where there is one.
      return std::make_unique<drm::Bo>(connection_, size, drm::BoOptions{.low_address = true});
    }
    std::unique_ptr<drm::Bo> bo = std::move(idle.back());
    idle.pop_back();
    return bo;
  }

  /// The GPU must have finished with it. Resetting and freeing a command buffer may not fail.
  void give_back(std::unique_ptr<drm::Bo> bo) noexcept {
    bo->clear_relocations();
    try {
      Idle& idle = idle_[std::bit_width(bo->size()) - 1];
      idle.push_back(std::move(bo));
    } catch (const std::bad_alloc&) {
      bo.reset();
    }
  }

  void trim() {
    for (Idle& idle : idle_) idle.clear();
  }

 private:
  using Idle = std::vector<std::unique_ptr<drm::Bo>>;

  drm::Connection& connection_;
  /// By the logarithm of their size.
  std::array<Idle, 64> idle_;
};

}  // namespace genvk::icd
