// VkDescriptorPool, and the allocation of descriptor sets.
#include "icd/api/error.h"
#include "icd/api/object_pool.h"
#include "icd/api/structures.h"
#include "icd/descriptors/descriptor_set.h"
#include "icd/device/device.h"

namespace genvk::icd {

/// A set allocates its own memory, from the host and the descriptor heap. So a pool limits only the
/// number of sets.
class DescriptorPool : public Object {
 public:
  DescriptorPool(const HostAllocator& allocator, uint32_t max_sets)
      : sets_(allocator), max_sets_(max_sets) {}

  ObjectPool<VkDescriptorSet>& sets() { return sets_; }
  bool is_full() const { return sets_.handles().size() >= max_sets_; }

 private:
  ObjectPool<VkDescriptorSet> sets_;
  uint32_t max_sets_;
};

VkResult api::CreateDescriptorPool(VkDevice device, const VkDescriptorPoolCreateInfo* info,
                                   const VkAllocationCallbacks* callbacks, VkDescriptorPool* pool) {
  return create_object(device, callbacks, pool, from_handle(device)->allocator().with(callbacks),
                       info->maxSets);
}

VkResult api::ResetDescriptorPool(VkDevice /*device*/, VkDescriptorPool pool,
                                  VkDescriptorPoolResetFlags /*flags*/) {
  from_handle(pool)->sets().clear();
  return VK_SUCCESS;
}

VkResult api::AllocateDescriptorSets(VkDevice device, const VkDescriptorSetAllocateInfo* info,
                                     VkDescriptorSet* sets) {
  DescriptorPool& pool = *from_handle(info->descriptorPool);
  const auto* counts = find_in_chain<VkDescriptorSetVariableDescriptorCountAllocateInfo>(*info);
  const bool has_counts = counts != nullptr && counts->descriptorSetCount != 0;
  const auto make = [&](const HostAllocator& allocator, size_t index) {
    if (pool.is_full()) throw Error(VK_ERROR_OUT_OF_POOL_MEMORY);
    return allocator.create<VkDescriptorSet>(from_handle(device)->context(),
                                             from_handle(info->pSetLayouts[index])->layout(),
                                             has_counts ? counts->pDescriptorCounts[index] : 0);
  };
  pool.sets().allocate({sets, info->descriptorSetCount}, make);
  return VK_SUCCESS;
}

VkResult api::FreeDescriptorSets(VkDevice /*device*/, VkDescriptorPool pool, uint32_t count,
                                 const VkDescriptorSet* sets) {
  from_handle(pool)->sets().free({sets, count});
  return VK_SUCCESS;
}

}  // namespace genvk::icd
