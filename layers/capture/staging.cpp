// Allocates a capture's staging buffer and records the copies into it. The buffer holds the counts
// of an indirect dispatch, and then each source's copy from before and, if written, from after.
#include "layers/capture/staging.h"

#include <cstring>

#include "amber/vulkan/queries.h"

namespace genvk::layers {

Staging::Staging(const Link& below, const Plan& plan, const Dispatch& dispatch)
    : link(below), plan_(plan), dispatch_(dispatch) {
  VkDeviceSize size = sizeof(VkDispatchIndirectCommand);
  for (size_t i = 0; i < plan.sources.size(); ++i) {
    const Source& source = plan.sources[i];
    // The offset of a copy from an image must be a multiple of both 4 and the texel's size.
    const VkDeviceSize alignment = 4 * plan.script.buffers[i].type.stride;
    const auto round_up = [&](VkDeviceSize bytes) {
      return (bytes + alignment - 1) / alignment * alignment;
    };
    const VkDeviceSize before = round_up(size);
    const VkDeviceSize after = round_up(before + source.size);
    offsets_.push_back({before, after});
    size = after + (source.is_written() ? source.size : 0);
  }
  allocate(size);
  if (mapped_) return;
  release();
  throw NotReplayable("the device has no memory for a copy of its data");
}

/// Leaves `mapped_` null if any step fails.
void Staging::allocate(VkDeviceSize size) {
  GENVK_NEXT_OF_INSTANCE(vkGetPhysicalDeviceMemoryProperties);
  GENVK_NEXT(vkCreateBuffer);
  GENVK_NEXT(vkGetBufferMemoryRequirements);
  GENVK_NEXT(vkAllocateMemory);
  GENVK_NEXT(vkBindBufferMemory);
  GENVK_NEXT(vkMapMemory);
  const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .size = size,
                                .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  if (vkCreateBuffer(link.device, &info, nullptr, &buffer_) != VK_SUCCESS) return;
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(link.device, buffer_, &needs);
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(link.physical_device, &memory);
  const std::optional<uint32_t> type =
      amber::choose_memory_type(memory, needs.memoryTypeBits, true);
  const VkMemoryAllocateInfo allocation{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                        .allocationSize = needs.size,
                                        .memoryTypeIndex = type.value_or(0)};
  if (type && vkAllocateMemory(link.device, &allocation, nullptr, &memory_) == VK_SUCCESS &&
      vkBindBufferMemory(link.device, buffer_, memory_, 0) == VK_SUCCESS) {
    vkMapMemory(link.device, memory_, 0, VK_WHOLE_SIZE, 0, &mapped_);
  }
}

void Staging::release() const {
  GENVK_NEXT(vkDestroyBuffer);
  GENVK_NEXT(vkFreeMemory);
  vkDestroyBuffer(link.device, buffer_, nullptr);
  vkFreeMemory(link.device, memory_, nullptr);
}

void Staging::barrier(VkCommandBuffer commands, const VkImageMemoryBarrier* transition) const {
  GENVK_NEXT(vkCmdPipelineBarrier);
  const VkMemoryBarrier all{
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                       VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &all,
                       0, nullptr, transition ? 1 : 0, transition);
}

/// Moves the image to the general layout, copies it, and restores the program's layout.
void Staging::copy_image(VkCommandBuffer commands, size_t source, VkDeviceSize offset) const {
  GENVK_NEXT(vkCmdCopyImageToBuffer);
  const auto& [image, layout, subresource] = *plan_.sources[source].image_read;
  VkImageMemoryBarrier transition{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                  .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT,
                                  .oldLayout = layout,
                                  .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                  .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                  .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                  .image = image,
                                  .subresourceRange = {subresource.aspectMask, subresource.mipLevel,
                                                       1, subresource.baseArrayLayer, 1}};
  const VkBufferImageCopy copy{.bufferOffset = offset,
                               .imageSubresource = subresource,
                               .imageExtent = plan_.script.buffers[source].extent};
  barrier(commands, &transition);
  vkCmdCopyImageToBuffer(commands, image, VK_IMAGE_LAYOUT_GENERAL, buffer_, 1, &copy);
  std::swap(transition.oldLayout, transition.newLayout);
  barrier(commands, &transition);
}

void Staging::record_copies(VkCommandBuffer commands, Moment moment) const {
  GENVK_NEXT(vkCmdCopyBuffer);
  barrier(commands);
  if (moment == Moment::Before && dispatch_.indirect_buffer) {
    const VkBufferCopy copy{dispatch_.indirect_offset, 0, sizeof(VkDispatchIndirectCommand)};
    vkCmdCopyBuffer(commands, dispatch_.indirect_buffer, buffer_, 1, &copy);
  }
  for (size_t i = 0; i < plan_.sources.size(); ++i) {
    const Source& source = plan_.sources[i];
    if (moment == Moment::After && !source.is_written()) continue;
    const VkDeviceSize offset = offsets_[i][static_cast<int>(moment)];
    if (source.image_read) copy_image(commands, i, offset);
    for (BufferRead read : source.buffer_reads) {
      read.copy.dstOffset += offset;
      vkCmdCopyBuffer(commands, read.buffer, buffer_, 1, &read.copy);
    }
  }
  barrier(commands);
}

std::span<const uint8_t> Staging::contents(size_t source, Moment moment) const {
  if (moment == Moment::After && !plan_.sources[source].is_written()) return {};
  return {static_cast<const uint8_t*>(mapped_) + offsets_[source][static_cast<int>(moment)],
          plan_.sources[source].size};
}

std::array<uint32_t, 3> Staging::groups() const {
  std::array<uint32_t, 3> groups = dispatch_.groups;
  if (dispatch_.indirect_buffer) std::memcpy(groups.data(), mapped_, sizeof(groups));
  return groups;
}

}  // namespace genvk::layers
