#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "codegen/compile.h"
#include "icd/hash.h"
#include "icd/object.h"

namespace genvk::icd {

using SharedKernel = std::shared_ptr<const codegen::Kernel>;

/// Safe to use from many threads.
class PipelineCache : public Object {
 public:
  /// Passes over data from another GPU or another build, and stops at the first damaged entry.
  PipelineCache(const VkPhysicalDeviceProperties& device, std::span<const std::byte> data);

  /// Null on a miss.
  SharedKernel find(const Hash& key) const;
  void insert(const Hash& key, SharedKernel kernel);
  void merge(const PipelineCache& other);
  /// As vkGetPipelineCacheData: what does not fit is left out in whole entries.
  VkResult save(size_t* size, std::byte* data) const;

 private:
  using Entries = std::map<Hash, SharedKernel>;
  Entries snapshot() const;

  VkPipelineCacheHeaderVersionOne header_;
  mutable std::mutex mutex_;
  Entries entries_;
};

}  // namespace genvk::icd
