// The saved form of a pipeline cache. After Vulkan's header comes a series of entries: a checksum,
// a length, and that many bytes of key and kernel. The header's UUID identifies one build of the
// driver, so the format needs no version.
#include "icd/pipelines/pipeline_cache.h"

#include <algorithm>
#include <cstring>

#include "abi/kernel_fields.h"
#include "icd/device/device.h"
#include "support/archive.h"

namespace genvk::icd {

PipelineCache::PipelineCache(const VkPhysicalDeviceProperties& device,
                             std::span<const std::byte> data)
    : header_{sizeof header_, VK_PIPELINE_CACHE_HEADER_VERSION_ONE, device.vendorID,
              device.deviceID} {
  std::ranges::copy(device.pipelineCacheUUID, header_.pipelineCacheUUID);
  if (data.size() < sizeof header_ || std::memcmp(data.data(), &header_, sizeof header_) != 0) {
    return;
  }
  Reader entries(data.subspan(sizeof header_));
  Hash checksum;
  for (std::vector<std::byte> bytes; entries(checksum, bytes) && checksum == checksum_of(bytes);) {
    Reader body(bytes);
    Hash key;
    auto kernel = std::make_shared<abi::Kernel>();
    if (body(key, *kernel)) entries_.emplace(key, std::move(kernel));
  }
}

SharedKernel PipelineCache::find(const Hash& key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(key);
  return found != entries_.end() ? found->second : nullptr;
}

void PipelineCache::insert(const Hash& key, SharedKernel kernel) {
  const std::scoped_lock lock(mutex_);
  entries_.emplace(key, std::move(kernel));
}

PipelineCache::Entries PipelineCache::snapshot() const {
  const std::scoped_lock lock(mutex_);
  return entries_;
}

void PipelineCache::merge(const PipelineCache& other) {
  Entries entries = other.snapshot();
  const std::scoped_lock lock(mutex_);
  entries_.merge(entries);
}

VkResult PipelineCache::save(size_t* size, std::byte* data) const {
  const size_t capacity = data != nullptr ? *size : SIZE_MAX;
  *size = 0;
  const auto put = [&](std::span<const std::byte> bytes) {
    if (bytes.size() > capacity - *size) return false;
    if (data != nullptr) std::ranges::copy(bytes, data + *size);
    *size += bytes.size();
    return true;
  };
  if (!put(std::as_bytes(std::span(&header_, 1)))) return VK_INCOMPLETE;
  for (const auto& [key, kernel] : snapshot()) {
    if (!put(seal(key, *kernel))) return VK_INCOMPLETE;
  }
  return VK_SUCCESS;
}

VkResult api::CreatePipelineCache(VkDevice device, const VkPipelineCacheCreateInfo* info,
                                  const VkAllocationCallbacks* callbacks, VkPipelineCache* cache) {
  return create_object(
      device, callbacks, cache, from_handle(device)->physical().properties().core,
      std::span(static_cast<const std::byte*>(info->pInitialData), info->initialDataSize));
}

VkResult api::GetPipelineCacheData(VkDevice /*device*/, VkPipelineCache cache, size_t* size,
                                   void* data) {
  return from_handle(cache)->save(size, static_cast<std::byte*>(data));
}

VkResult api::MergePipelineCaches(VkDevice /*device*/, VkPipelineCache destination, uint32_t count,
                                  const VkPipelineCache* sources) {
  for (VkPipelineCache source : std::span(sources, count)) {
    from_handle(destination)->merge(*from_handle(source));
  }
  return VK_SUCCESS;
}

}  // namespace genvk::icd
