// Copies, fills and updates of buffers.
#include "icd/commands/command_buffer.h"
#include "icd/resources/memory.h"

namespace genvk::icd {
namespace {

template <typename Region>
void copy_regions(VkCommandBuffer commands, VkBuffer source, VkBuffer destination,
                  std::span<const Region> regions) {
  for (const Region& region : regions) {
    device::copy_buffer(from_handle(commands)->transfers(),
                        from_handle(source)->address(region.srcOffset),
                        from_handle(destination)->address(region.dstOffset), region.size);
  }
}

}  // namespace

void api::CmdCopyBuffer(VkCommandBuffer commands, VkBuffer source, VkBuffer destination,
                        uint32_t count, const VkBufferCopy* regions) {
  copy_regions(commands, source, destination, std::span(regions, count));
}

void api::CmdCopyBuffer2(VkCommandBuffer commands, const VkCopyBufferInfo2* info) {
  copy_regions(commands, info->srcBuffer, info->dstBuffer,
               std::span(info->pRegions, info->regionCount));
}

void api::CmdFillBuffer(VkCommandBuffer commands, VkBuffer handle, VkDeviceSize offset,
                        VkDeviceSize range, uint32_t value) {
  const Buffer& buffer = *from_handle(handle);
  const uint64_t size = buffer.range(offset, range) / sizeof value * sizeof value;
  device::fill_buffer(from_handle(commands)->transfers(), buffer.address(offset), size, value);
}

void api::CmdUpdateBuffer(VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset,
                          VkDeviceSize size, const void* data) {
  device::update_buffer(from_handle(commands)->transfers(), from_handle(buffer)->address(offset),
                        {static_cast<const std::byte*>(data), size});
}

}  // namespace genvk::icd
