// Creates a script's buffers, images and views, and copies texels between a buffer and its image.
#include "tools/client/resource.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace genvk::tools {
namespace {

VkImageAspectFlags aspect_of(const amber::DataType& type) {
  if (type.channels == "S") return VK_IMAGE_ASPECT_STENCIL_BIT;
  const bool is_depth = type.channels == "D" || type.format == VK_FORMAT_X8_D24_UNORM_PACK32;
  return is_depth ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
}

VkImageViewType view_type_of(const amber::Buffer& image) {
  if (image.is_cube) return VK_IMAGE_VIEW_TYPE_CUBE;
  // The two enums agree up to 3D.
  if (!image.layers) return static_cast<VkImageViewType>(image.image_type);
  return image.image_type == VK_IMAGE_TYPE_1D ? VK_IMAGE_VIEW_TYPE_1D_ARRAY
                                              : VK_IMAGE_VIEW_TYPE_2D_ARRAY;
}

VkFormatProperties format_properties(const Device& device, VkFormat format) {
  VkFormatProperties properties;
  vkGetPhysicalDeviceFormatProperties(device.physical(), format, &properties);
  return properties;
}

}  // namespace

Resource::Resource(Device& device, const amber::Buffer& source, const ResourceUsage& usage,
                   bool prefer_linear)
    : device_(device), source_(source), aspect_(aspect_of(source.type)) {
  if (usage.buffer_features != 0 &&
      (usage.buffer_features & ~format_properties(device, source.type.format).bufferFeatures)) {
    throw Unsupported(
        fmt::format("the device lacks texel buffers in the format of '{}'", source.name));
  }
  create_buffer(usage.buffer | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT);
  if (usage.image != 0) create_image(usage, prefer_linear);
}

void Resource::create_buffer(VkBufferUsageFlags usage) {
  const VkBufferCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = source_.bytes.size(), .usage = usage};
  buffer_ = device_.create(vkCreateBuffer, vkDestroyBuffer, info, "buffer " + source_.name);
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device_.handle(), buffer_, &needs);
  const bool has_address = (usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0;
  const Allocation allocation =
      device_.allocate(needs, true, has_address ? VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT : 0);
  check(vkBindBufferMemory(device_.handle(), buffer_, allocation.memory, 0), "vkBindBufferMemory");
  contents_ = {allocation.mapped, source_.bytes.size()};
  std::ranges::copy(source_.bytes, contents_.begin());
}

bool Resource::can_create(const VkImageCreateInfo& info, VkFormatFeatureFlags features) const {
  const VkFormatProperties format = format_properties(device_, info.format);
  const bool is_linear = info.tiling == VK_IMAGE_TILING_LINEAR;
  if (features & ~(is_linear ? format.linearTilingFeatures : format.optimalTilingFeatures)) {
    return false;
  }
  VkImageFormatProperties limits;
  return vkGetPhysicalDeviceImageFormatProperties(device_.physical(), info.format, info.imageType,
                                                  info.tiling, info.usage, info.flags,
                                                  &limits) == VK_SUCCESS &&
         info.extent.width <= limits.maxExtent.width &&
         info.extent.height <= limits.maxExtent.height &&
         info.extent.depth <= limits.maxExtent.depth && info.mipLevels <= limits.maxMipLevels &&
         info.arrayLayers <= limits.maxArrayLayers;
}

void Resource::create_image(const ResourceUsage& usage, bool prefer_linear) {
  VkImageCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                         .imageType = source_.image_type,
                         .format = source_.type.format,
                         .extent = source_.extent,
                         .mipLevels = source_.mip_levels,
                         .arrayLayers = source_.layer_count(),
                         .samples = VK_SAMPLE_COUNT_1_BIT,
                         .tiling = VK_IMAGE_TILING_LINEAR,
                         .usage = usage.image};
  if (source_.is_cube) info.flags = VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
  const bool is_linear =
      prefer_linear && info.arrayLayers == 1 && can_create(info, usage.image_features);
  if (!is_linear) {
    info.tiling = VK_IMAGE_TILING_OPTIMAL;
    info.usage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    if (!can_create(info, usage.image_features)) {
      throw Unsupported(fmt::format("the device lacks images with the format, size and use of '{}'",
                                    source_.name));
    }
  }
  image_ = device_.create(vkCreateImage, vkDestroyImage, info, "image " + source_.name);
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(device_.handle(), image_, &needs);
  const Allocation allocation = device_.allocate(needs, is_linear);
  check(vkBindImageMemory(device_.handle(), image_, allocation.memory, 0), "vkBindImageMemory");
  mapped_image_ = allocation.mapped;
  transition_to_general_layout();
}

void Resource::transition_to_general_layout() const {
  const VkImageMemoryBarrier barrier{
      .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
      .oldLayout = VK_IMAGE_LAYOUT_UNDEFINED,
      .newLayout = VK_IMAGE_LAYOUT_GENERAL,
      .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
      .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
      .image = image_,
      .subresourceRange = {aspect_, 0, source_.mip_levels, 0, source_.layer_count()}};
  device_.submit([&](VkCommandBuffer commands) {
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, 1,
                         &barrier);
  });
}

VkBufferView Resource::texel_view(VkDeviceSize offset, VkDeviceSize range) const {
  const VkBufferViewCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                    .buffer = buffer_,
                                    .format = source_.type.format,
                                    .offset = offset,
                                    .range = range};
  return device_.create(vkCreateBufferView, vkDestroyBufferView, info, "a view of " + source_.name);
}

VkDeviceAddress Resource::address() const {
  const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                       .buffer = buffer_};
  return vkGetBufferDeviceAddress(device_.handle(), &info);
}

VkImageView Resource::image_view(uint32_t base_level, VkComponentMapping swizzle) const {
  const VkImageViewCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
      .image = image_,
      .viewType = view_type_of(source_),
      .format = source_.type.format,
      .components = swizzle,
      .subresourceRange = {aspect_, base_level, source_.mip_levels - base_level, 0,
                           source_.layer_count()}};
  return device_.create(vkCreateImageView, vkDestroyImageView, info, "a view of " + source_.name);
}

void Resource::copy_texels(bool to_image) const {
  if (mapped_image_) return copy_mapped_texels(to_image);
  const VkBufferImageCopy whole{.imageSubresource = {aspect_, 0, 0, source_.layer_count()},
                                .imageExtent = source_.extent};
  device_.submit([&](VkCommandBuffer commands) {
    if (to_image) {
      vkCmdCopyBufferToImage(commands, buffer_, image_, VK_IMAGE_LAYOUT_GENERAL, 1, &whole);
    } else {
      vkCmdCopyImageToBuffer(commands, image_, VK_IMAGE_LAYOUT_GENERAL, buffer_, 1, &whole);
    }
  });
}

/// Copies row by row, since the driver may pad a linear image's rows and slices.
void Resource::copy_mapped_texels(bool to_image) const {
  const VkImageSubresource first{aspect_, 0, 0};
  VkSubresourceLayout layout;
  vkGetImageSubresourceLayout(device_.handle(), image_, &first, &layout);
  const auto [width, height, depth] = source_.extent;
  const size_t row_bytes = size_t{width} * source_.type.stride;
  for (size_t row = 0; row < size_t{height} * depth; ++row) {
    uint8_t* in_buffer = &contents_[row * row_bytes];
    uint8_t* in_image = mapped_image_ + layout.offset + row / height * layout.depthPitch +
                        row % height * layout.rowPitch;
    std::memcpy(to_image ? in_image : in_buffer, to_image ? in_buffer : in_image, row_bytes);
  }
}

}  // namespace genvk::tools
