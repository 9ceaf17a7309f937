// Follows the program's objects, and what its command buffers bind.
#pragma once

#include "layers/capture/objects.h"
#include "layers/common/layer.h"

namespace genvk::layers {

struct TrackedRecording : Recording {
  BoundState bound;
};

class Tracker : public Device {
 public:
  using Device::Device;

  static std::span<const Hook> tracking_hooks();

 protected:
  void on_module_destroyed(VkShaderModule module) override { objects_.modules.erase(module); }

  Objects objects_;

 private:
  using Allocator = const VkAllocationCallbacks*;

  /// Keeps `state` under the new object's handle, if `result` is a success.
  template <typename Handle, typename State>
  VkResult remember(VkResult result, std::unordered_map<Handle, State>& objects,
                    const Handle* handle, State state);
  BoundState& bound_in(VkCommandBuffer commands);
  SetState& pushed_set(VkCommandBuffer commands, VkPipelineLayout layout, uint32_t set);

  VkResult create_buffer(VkDevice device, const VkBufferCreateInfo* info, Allocator allocator,
                         VkBuffer* buffer);
  VkResult bind_buffer_memory(VkDevice device, VkBuffer buffer, VkDeviceMemory memory,
                              VkDeviceSize offset);
  VkResult bind_buffer_memory2(VkDevice device, uint32_t count,
                               const VkBindBufferMemoryInfo* infos);
  VkResult create_buffer_view(VkDevice device, const VkBufferViewCreateInfo* info,
                              Allocator allocator, VkBufferView* view);
  VkResult create_image(VkDevice device, const VkImageCreateInfo* info, Allocator allocator,
                        VkImage* image);
  VkResult create_image_view(VkDevice device, const VkImageViewCreateInfo* info,
                             Allocator allocator, VkImageView* view);
  VkResult create_sampler(VkDevice device, const VkSamplerCreateInfo* info, Allocator allocator,
                          VkSampler* sampler);
  VkResult create_module(VkDevice device, const VkShaderModuleCreateInfo* info, Allocator allocator,
                         VkShaderModule* module);
  VkResult create_set_layout(VkDevice device, const VkDescriptorSetLayoutCreateInfo* info,
                             Allocator allocator, VkDescriptorSetLayout* layout);
  VkResult create_pipeline_layout(VkDevice device, const VkPipelineLayoutCreateInfo* info,
                                  Allocator allocator, VkPipelineLayout* layout);
  VkResult create_template(VkDevice device, const VkDescriptorUpdateTemplateCreateInfo* info,
                           Allocator allocator, VkDescriptorUpdateTemplate* update);
  VkResult allocate_sets(VkDevice device, const VkDescriptorSetAllocateInfo* info,
                         VkDescriptorSet* sets);
  void update_sets(VkDevice device, uint32_t write_count, const VkWriteDescriptorSet* writes,
                   uint32_t copy_count, const VkCopyDescriptorSet* copies);
  void update_set(VkDevice device, VkDescriptorSet set, VkDescriptorUpdateTemplate update,
                  const void* data);
  void bind_sets(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipelineLayout layout,
                 uint32_t first, uint32_t count, const VkDescriptorSet* sets, uint32_t offset_count,
                 const uint32_t* offsets);
  void push_set(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipelineLayout layout,
                uint32_t set, uint32_t count, const VkWriteDescriptorSet* writes);
  void push_set_with_template(VkCommandBuffer commands, VkDescriptorUpdateTemplate update,
                              VkPipelineLayout layout, uint32_t set, const void* data);
  void push_constants(VkCommandBuffer commands, VkPipelineLayout layout, VkShaderStageFlags stages,
                      uint32_t offset, uint32_t size, const void* values);

  GENVK_NEXT(vkCreateBuffer);
  GENVK_NEXT(vkBindBufferMemory);
  GENVK_NEXT(vkBindBufferMemory2);
  GENVK_NEXT(vkCreateBufferView);
  GENVK_NEXT(vkCreateImage);
  GENVK_NEXT(vkCreateImageView);
  GENVK_NEXT(vkCreateSampler);
  GENVK_NEXT(vkCreateShaderModule);
  GENVK_NEXT(vkCreateDescriptorSetLayout);
  GENVK_NEXT(vkCreatePipelineLayout);
  GENVK_NEXT(vkCreateDescriptorUpdateTemplate);
  GENVK_NEXT(vkAllocateDescriptorSets);
  GENVK_NEXT(vkUpdateDescriptorSets);
  GENVK_NEXT(vkUpdateDescriptorSetWithTemplate);
  GENVK_NEXT(vkCmdBindDescriptorSets);
  GENVK_NEXT(vkCmdPushDescriptorSetKHR);
  GENVK_NEXT(vkCmdPushDescriptorSetWithTemplateKHR);
  GENVK_NEXT(vkCmdPushConstants);
};

}  // namespace genvk::layers
