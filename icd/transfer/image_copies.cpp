// Copies and clears of images: by the GPU for the vkCmd* commands, and by the CPU for
// VK_EXT_host_image_copy. Each region becomes one rectangle for each slice
// (device/transfer/plane.h).
//
// The GPU's memory is the system's, so a host copy needs no staging buffer and no submission. What
// Vulkan calls an image's raw bytes (VK_HOST_IMAGE_COPY_MEMCPY) are its texels, tightly packed.
#include <bit>
#include <functional>

#include "icd/api/structures.h"
#include "icd/commands/command_buffer.h"
#include "icd/resources/image.h"
#include "icd/resources/memory.h"

namespace genvk::icd {
namespace {

/// A 3D image's slices are its depths, and any other image's are its layers.
uint32_t slices_of(const Image& image, const VkImageSubresourceLayers& layers, VkExtent3D extent) {
  if (image.is_3d()) return extent.depth;
  return image.resolve({.baseArrayLayer = layers.baseArrayLayer, .layerCount = layers.layerCount})
      .layerCount;
}

device::RectangleSize size_of(const Image& image, VkExtent3D extent) {
  return {extent.width * image.layout().shape.texel_bytes, extent.height};
}

/// `base` is the image's GPU address, or its host mapping.
template <typename Base>
device::Plane<Base> plane_of(Base base, const Image& image, const VkImageSubresourceLayers& layers,
                             VkOffset3D offset, uint32_t slice) {
  return device::image_plane(base, image.layout(), layers.mipLevel,
                             layers.baseArrayLayer + offset.z + slice, offset.x, offset.y);
}

/// Calls `copy(linear, in_image, size)` for each slice of a region of a copy between an image and
/// linear memory. Vulkan's `row_length` and `image_height` count texels, and 0 means tightly
/// packed.
template <typename Region, typename LinearBase, typename ImageBase, typename Copy>
void for_each_slice(const Region& region, LinearBase linear, uint64_t row_length,
                    uint64_t image_height, const Image& image, ImageBase base, Copy copy) {
  const VkExtent3D extent = region.imageExtent;
  const uint64_t pitch =
      (row_length != 0 ? row_length : extent.width) * image.layout().shape.texel_bytes;
  const uint64_t slice_bytes = (image_height != 0 ? image_height : extent.height) * pitch;
  for (uint32_t slice = 0; slice < slices_of(image, region.imageSubresource, extent); ++slice) {
    copy(device::Plane<LinearBase>{linear + slice * slice_bytes, pitch},
         plane_of(base, image, region.imageSubresource, region.imageOffset, slice),
         size_of(image, extent));
  }
}

/// Calls `copy(from, to, size)` for each slice of each region. `base_of` is the member of Image
/// that gives its GPU address, or the one that gives its host mapping.
template <typename Region, typename BaseOf, typename Copy>
void copy_between_images(const Image& from, const Image& to, std::span<const Region> regions,
                         BaseOf base_of, Copy copy) {
  for (const Region& region : regions) {
    for (uint32_t slice = 0; slice < slices_of(from, region.srcSubresource, region.extent);
         ++slice) {
      copy(plane_of((from.*base_of)(), from, region.srcSubresource, region.srcOffset, slice),
           plane_of((to.*base_of)(), to, region.dstSubresource, region.dstOffset, slice),
           size_of(from, region.extent));
    }
  }
}

template <typename Region>
void copy_images(VkCommandBuffer commands, VkImage from, VkImage to,
                 std::span<const Region> regions) {
  copy_between_images(*from_handle(from), *from_handle(to), regions, &Image::address,
                      std::bind_front(device::copy_rectangle, from_handle(commands)->transfers()));
}

enum class Direction : uint8_t { ToImage, ToBuffer };

template <typename Region>
void copy_with_buffer(VkCommandBuffer commands, VkBuffer buffer, VkImage handle,
                      Direction direction, std::span<const Region> regions) {
  const Image& image = *from_handle(handle);
  const auto copy = [&](auto from, auto to, device::RectangleSize size) {
    if (direction == Direction::ToBuffer) std::swap(from, to);
    device::copy_rectangle(from_handle(commands)->transfers(), from, to, size);
  };
  for (const Region& region : regions) {
    for_each_slice(region, from_handle(buffer)->address(region.bufferOffset),
                   region.bufferRowLength, region.bufferImageHeight, image, image.address(), copy);
  }
}
}  // namespace

void api::CmdCopyImage(VkCommandBuffer commands, VkImage source, VkImageLayout /*source_layout*/,
                       VkImage destination, VkImageLayout /*destination_layout*/, uint32_t count,
                       const VkImageCopy* regions) {
  copy_images(commands, source, destination, std::span(regions, count));
}

void api::CmdCopyImage2(VkCommandBuffer commands, const VkCopyImageInfo2* info) {
  copy_images(commands, info->srcImage, info->dstImage,
              std::span(info->pRegions, info->regionCount));
}

void api::CmdCopyBufferToImage(VkCommandBuffer commands, VkBuffer buffer, VkImage image,
                               VkImageLayout /*layout*/, uint32_t count,
                               const VkBufferImageCopy* regions) {
  copy_with_buffer(commands, buffer, image, Direction::ToImage, std::span(regions, count));
}

void api::CmdCopyBufferToImage2(VkCommandBuffer commands, const VkCopyBufferToImageInfo2* info) {
  copy_with_buffer(commands, info->srcBuffer, info->dstImage, Direction::ToImage,
                   std::span(info->pRegions, info->regionCount));
}

void api::CmdCopyImageToBuffer(VkCommandBuffer commands, VkImage image, VkImageLayout /*layout*/,
                               VkBuffer buffer, uint32_t count, const VkBufferImageCopy* regions) {
  copy_with_buffer(commands, buffer, image, Direction::ToBuffer, std::span(regions, count));
}

void api::CmdCopyImageToBuffer2(VkCommandBuffer commands, const VkCopyImageToBufferInfo2* info) {
  copy_with_buffer(commands, info->dstBuffer, info->srcImage, Direction::ToBuffer,
                   std::span(info->pRegions, info->regionCount));
}

void api::CmdClearColorImage(VkCommandBuffer commands, VkImage handle, VkImageLayout /*layout*/,
                             const VkClearColorValue* color, uint32_t count,
                             const VkImageSubresourceRange* ranges) {
  const Image& image = *from_handle(handle);
  const auto channels = std::bit_cast<hw::Texel>(*color);
  hw::Texel texel{};
  for (size_t i = 0; i < texel.size(); ++i) texel[image.format().order[i]] = channels[i];
  for (const VkImageSubresourceRange& given : std::span(ranges, count)) {
    const VkImageSubresourceRange range = image.resolve(given);
    for (uint32_t i = 0; i < range.levelCount; ++i) {
      const VkImageSubresourceLayers level{.mipLevel = range.baseMipLevel + i,
                                           .baseArrayLayer = range.baseArrayLayer};
      const VkExtent3D extent = image.extent(level.mipLevel);
      for (uint32_t slice = 0; slice < extent.depth * range.layerCount; ++slice) {
        device::fill_rectangle(from_handle(commands)->transfers(),
                               plane_of(image.address(), image, level, {}, slice),
                               size_of(image, extent), image.format().info(), texel);
      }
    }
  }
}

VkResult api::CopyMemoryToImageEXT(VkDevice /*device*/, const VkCopyMemoryToImageInfoEXT* info) {
  const Image& image = *from_handle(info->dstImage);
  for (const VkMemoryToImageCopyEXT& region : std::span(info->pRegions, info->regionCount)) {
    for_each_slice(region, static_cast<const std::byte*>(region.pHostPointer),
                   region.memoryRowLength, region.memoryImageHeight, image, image.host_data(),
                   device::copy_on_host<const std::byte>);
  }
  return VK_SUCCESS;
}

VkResult api::CopyImageToMemoryEXT(VkDevice /*device*/, const VkCopyImageToMemoryInfoEXT* info) {
  const Image& image = *from_handle(info->srcImage);
  for (const VkImageToMemoryCopyEXT& region : std::span(info->pRegions, info->regionCount)) {
    for_each_slice(region, static_cast<std::byte*>(region.pHostPointer), region.memoryRowLength,
                   region.memoryImageHeight, image, image.host_data(),
                   [](auto to, auto from, auto size) { device::copy_on_host(from, to, size); });
  }
  return VK_SUCCESS;
}

VkResult api::CopyImageToImageEXT(VkDevice /*device*/, const VkCopyImageToImageInfoEXT* info) {
  copy_between_images(*from_handle(info->srcImage), *from_handle(info->dstImage),
                      std::span(info->pRegions, info->regionCount), &Image::host_data,
                      device::copy_on_host<std::byte>);
  return VK_SUCCESS;
}

/// An image's texels are stored in the same way in every VkImageLayout.
VkResult api::TransitionImageLayoutEXT(VkDevice /*device*/, uint32_t /*count*/,
                                       const VkHostImageLayoutTransitionInfoEXT* /*transitions*/) {
  return VK_SUCCESS;
}

void api::GetImageSubresourceLayout2EXT(VkDevice device, VkImage handle,
                                        const VkImageSubresource2EXT* subresource,
                                        VkSubresourceLayout2EXT* layout) {
  GetImageSubresourceLayout(device, handle, &subresource->imageSubresource,
                            &layout->subresourceLayout);
  if (auto* raw = find_in_chain<VkSubresourceHostMemcpySizeEXT>(*layout)) {
    const Image& image = *from_handle(handle);
    const auto [width, height, depth] = image.extent(subresource->imageSubresource.mipLevel);
    raw->size = uint64_t{width} * height * depth * image.layout().shape.texel_bytes;
  }
}
}  // namespace genvk::icd
