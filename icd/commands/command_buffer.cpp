// VkCommandPool, the life cycle of a command buffer, and the commands that bind and dispatch.
#include "icd/commands/command_buffer.h"

#include "icd/api/object_pool.h"
#include "icd/resources/memory.h"

namespace genvk::icd {

class CommandPool : public Object {
 public:
  CommandPool(Device& device, const HostAllocator& allocator)
      : cache_(device.context().connection()), buffers_(allocator) {}

  device::BoCache& cache() { return cache_; }
  ObjectPool<VkCommandBuffer>& buffers() { return buffers_; }

 private:
  device::BoCache cache_;
  ObjectPool<VkCommandBuffer> buffers_;
};

CommandBuffer::CommandBuffer(Device& device, device::BoCache& cache, VkCommandBufferLevel level)
    : device_(device),
      is_primary_(level == VK_COMMAND_BUFFER_LEVEL_PRIMARY),
      bindings_(device.context()),
      encoder_(device.context(), cache) {}

VkResult CommandBuffer::end() {
  if (result_ != VK_SUCCESS) return result_;
  if (is_primary_) {
    encoder_.finish_primary();
  } else {
    encoder_.finish_secondary();
  }
  return VK_SUCCESS;
}

void CommandBuffer::reset() {
  result_ = VK_SUCCESS;
  bindings_.reset();
  encoder_.reset();
}

VkResult api::CreateCommandPool(VkDevice handle, const VkCommandPoolCreateInfo* /*info*/,
                                const VkAllocationCallbacks* callbacks, VkCommandPool* pool) {
  Device& device = *from_handle(handle);
  return create_object(handle, callbacks, pool, device, device.allocator().with(callbacks));
}

VkResult api::ResetCommandPool(VkDevice /*device*/, VkCommandPool handle,
                               VkCommandPoolResetFlags flags) {
  CommandPool& pool = *from_handle(handle);
  for (VkCommandBuffer commands : pool.buffers().handles()) from_handle(commands)->reset();
  if ((flags & VK_COMMAND_POOL_RESET_RELEASE_RESOURCES_BIT) != 0) pool.cache().trim();
  return VK_SUCCESS;
}

void api::TrimCommandPool(VkDevice /*device*/, VkCommandPool pool,
                          VkCommandPoolTrimFlags /*flags*/) {
  from_handle(pool)->cache().trim();
}

VkResult api::AllocateCommandBuffers(VkDevice device, const VkCommandBufferAllocateInfo* info,
                                     VkCommandBuffer* buffers) {
  CommandPool& pool = *from_handle(info->commandPool);
  const auto make = [&](const HostAllocator& allocator, size_t /*index*/) {
    return allocator.create<VkCommandBuffer>(*from_handle(device), pool.cache(), info->level);
  };
  pool.buffers().allocate({buffers, info->commandBufferCount}, make);
  return VK_SUCCESS;
}

void api::FreeCommandBuffers(VkDevice /*device*/, VkCommandPool pool, uint32_t count,
                             const VkCommandBuffer* buffers) {
  for (VkCommandBuffer commands : std::span(buffers, count)) {
    if (commands != VK_NULL_HANDLE) from_handle(commands)->reset();  // Returns memory to the pool.
  }
  from_handle(pool)->buffers().free({buffers, count});
}

VkResult api::BeginCommandBuffer(VkCommandBuffer commands,
                                 const VkCommandBufferBeginInfo* /*info*/) {
  return ResetCommandBuffer(commands, 0);
}

VkResult api::EndCommandBuffer(VkCommandBuffer commands) { return from_handle(commands)->end(); }

VkResult api::ResetCommandBuffer(VkCommandBuffer commands, VkCommandBufferResetFlags /*flags*/) {
  from_handle(commands)->reset();
  return VK_SUCCESS;
}

void api::CmdExecuteCommands(VkCommandBuffer commands, uint32_t count,
                             const VkCommandBuffer* secondaries) {
  for (VkCommandBuffer secondary : std::span(secondaries, count)) {
    from_handle(commands)->encoder().execute(from_handle(secondary)->encoder());
  }
}

/// This does nothing: a device group has one device, so its bit is the only valid mask.
void api::CmdSetDeviceMask(VkCommandBuffer /*commands*/, uint32_t /*mask*/) {}

void api::CmdBindPipeline(VkCommandBuffer commands, VkPipelineBindPoint /*point*/,
                          VkPipeline pipeline) {
  from_handle(commands)->bindings().bind_pipeline(*from_handle(pipeline));
}

void api::CmdBindDescriptorSets(VkCommandBuffer commands, VkPipelineBindPoint /*point*/,
                                VkPipelineLayout /*layout*/, uint32_t first, uint32_t count,
                                const VkDescriptorSet* sets, uint32_t /*offset_count*/,
                                const uint32_t* offsets) {
  from_handle(commands)->bindings().bind_sets(first, {sets, count}, offsets);
}

void api::CmdPushDescriptorSetKHR(VkCommandBuffer commands, VkPipelineBindPoint /*point*/,
                                  VkPipelineLayout layout, uint32_t index, uint32_t count,
                                  const VkWriteDescriptorSet* writes) {
  DescriptorSet& set = from_handle(commands)->bindings().push_set(*from_handle(layout), index);
  for (const VkWriteDescriptorSet& write : std::span(writes, count)) set.write(write);
}

void api::CmdPushDescriptorSetWithTemplateKHR(VkCommandBuffer commands,
                                              VkDescriptorUpdateTemplate update,
                                              VkPipelineLayout layout, uint32_t index,
                                              const void* data) {
  DescriptorSet& set = from_handle(commands)->bindings().push_set(*from_handle(layout), index);
  set.write(*from_handle(update), data);
}

void api::CmdPushConstants(VkCommandBuffer commands, VkPipelineLayout /*layout*/,
                           VkShaderStageFlags stages, uint32_t offset, uint32_t size,
                           const void* values) {
  if ((stages & VK_SHADER_STAGE_COMPUTE_BIT) == 0) return;
  from_handle(commands)->bindings().push_constants(offset, values, size);
}

void api::CmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
  CmdDispatchBase(commands, 0, 0, 0, x, y, z);
}

void api::CmdDispatchBase(VkCommandBuffer handle, uint32_t base_x, uint32_t base_y, uint32_t base_z,
                          uint32_t x, uint32_t y, uint32_t z) {
  if (x == 0 || y == 0 || z == 0) return;
  CommandBuffer& commands = *from_handle(handle);
  const device::GroupCounts counts{x, y, z};
  device::Encoder& encoder = commands.encoder();
  encoder.dispatch(
      commands.bindings().take_launch({base_x, base_y, base_z}, counts, encoder.sync()), counts);
}

void api::CmdDispatchIndirect(VkCommandBuffer handle, VkBuffer buffer, VkDeviceSize offset) {
  CommandBuffer& commands = *from_handle(handle);
  device::Encoder& encoder = commands.encoder();
  encoder.dispatch_indirect(commands.bindings().take_launch({}, {}, encoder.sync()),
                            from_handle(buffer)->address(offset));
}

}  // namespace genvk::icd
