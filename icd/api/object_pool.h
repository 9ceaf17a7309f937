// What descriptor pools and command pools share: they own the objects that are allocated from them.
#pragma once

#include <algorithm>
#include <span>
#include <unordered_set>

#include "icd/api/object.h"

namespace genvk::icd {

template <typename Handle>
class ObjectPool {
 public:
  explicit ObjectPool(const HostAllocator& allocator) : allocator_(allocator) {}
  ObjectPool(const ObjectPool&) = delete;
  ObjectPool& operator=(const ObjectPool&) = delete;
  ~ObjectPool() { clear(); }

  const std::unordered_set<Handle>& handles() const { return handles_; }

  /// Sets each `out[index]` to `make(allocator, index)`. If one of those calls throws, this frees
  /// what it has made and leaves all of `out` null, as Vulkan asks.
  template <typename Make>
  void allocate(std::span<Handle> out, Make make) {
    std::ranges::fill(out, VK_NULL_HANDLE);
    try {
      for (size_t i = 0; i < out.size(); ++i) handles_.insert(out[i] = make(allocator_, i));
    } catch (...) {
      free(out);
      std::ranges::fill(out, VK_NULL_HANDLE);
      throw;
    }
  }

  void free(std::span<const Handle> handles) {
    for (Handle handle : handles) {
      handles_.erase(handle);
      allocator_.destroy(handle);
    }
  }

  void clear() {
    for (Handle handle : handles_) allocator_.destroy(handle);
    handles_.clear();
  }

 private:
  HostAllocator allocator_;
  std::unordered_set<Handle> handles_;
};

}  // namespace genvk::icd
