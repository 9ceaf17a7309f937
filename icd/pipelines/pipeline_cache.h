// VkPipelineCache: compiled kernels, keyed by the hash of all that decides them
// (KernelSource::key).
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "abi/kernel.h"
#include "icd/api/object.h"
#include "support/hash.h"

namespace genvk::icd {

using SharedKernel = std::shared_ptr<const abi::Kernel>;

/// Safe to use from many threads.
class PipelineCache : public Object {
 public:
  /// Ignores data from another GPU or another build, and stops loading at the first damaged entry.
  PipelineCache(const VkPhysicalDeviceProperties& device, std::span<const std::byte> data);

  /// Returns the kernel with this key, or null if the cache has none.
  SharedKernel find(const Hash& key) const;
  void insert(const Hash& key, SharedKernel kernel);
  void merge(const PipelineCache& other);
  /// Implements vkGetPipelineCacheData. Entries that do not fit are left out whole.
  VkResult save(size_t* size, std::byte* data) const;

 private:
  using Entries = std::map<Hash, SharedKernel>;
  Entries snapshot() const;

  VkPipelineCacheHeaderVersionOne header_;
  mutable std::mutex mutex_;
  Entries entries_;
};

}  // namespace genvk::icd
