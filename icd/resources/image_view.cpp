#include "icd/resources/image_view.h"

#include "hardware/image/image_surface.h"
#include "icd/device/device.h"
#include "icd/resources/image.h"
#include "icd/resources/memory.h"

namespace genvk::icd {
namespace {

using Channel = hw::ImageSurface::Channel;
using Swizzle = std::array<Channel, 4>;

Swizzle swizzle_of(const VkComponentMapping& mapping, const FormatMapping& format) {
  const Swizzle identity = hw::ImageSurface().swizzle;
  const auto select = [&](VkComponentSwizzle choice, size_t channel) {
    switch (choice) {
      case VK_COMPONENT_SWIZZLE_IDENTITY: return identity[format.order[channel]];
      case VK_COMPONENT_SWIZZLE_ZERO: return Channel::Zero;
      case VK_COMPONENT_SWIZZLE_ONE: return Channel::One;
      default: return identity[format.order[choice - VK_COMPONENT_SWIZZLE_R]];
    }
  };
  return {select(mapping.r, 0), select(mapping.g, 1), select(mapping.b, 2), select(mapping.a, 3)};
}

}  // namespace

ImageView::ImageView(const device::Context& context, const VkImageViewCreateInfo& info)
    : sampled_(context.null_descriptor()), storage_(context.null_descriptor()) {
  const Image& image = *from_handle(info.image);
  // A 2D view of a 3D image can only be an attachment.
  if (image.is_3d() && info.viewType != VK_IMAGE_VIEW_TYPE_3D) return;

  const FormatMapping& format = map_format(info.format, context.gen());
  const VkImageSubresourceRange range = image.resolve(info.subresourceRange);
  hw::ImageSurface surface{.layout = image.layout(),
                           .format = format.hardware,
                           .first_level = range.baseMipLevel,
                           .first_layer = range.baseArrayLayer,
                           .layers = range.layerCount};
  // Typed messages take one level and no swizzle, and see a cube as its layers.
  storage_ = device::storage_image_descriptor(context, image.address(), surface);

  surface.swizzle = swizzle_of(info.components, format);
  surface.levels = range.levelCount;
  const bool is_cube =
      info.viewType == VK_IMAGE_VIEW_TYPE_CUBE || info.viewType == VK_IMAGE_VIEW_TYPE_CUBE_ARRAY;
  // A kernel samples a cube of integers as its layers too (spirv_frontend/ops/image_access.h).
  if (is_cube && !format.info().is_integer()) surface.layout.shape.type = hw::SurfaceType::Cube;
  sampled_ = device::sampled_image_descriptor(context, image.address(), surface);
}

VkResult api::CreateImageView(VkDevice device, const VkImageViewCreateInfo* info,
                              const VkAllocationCallbacks* callbacks, VkImageView* view) {
  return create_object(device, callbacks, view, from_handle(device)->context(), *info);
}

VkResult api::CreateBufferView(VkDevice device, const VkBufferViewCreateInfo* info,
                               const VkAllocationCallbacks* callbacks, VkBufferView* view) {
  const device::Context& context = from_handle(device)->context();
  const Buffer& buffer = *from_handle(info->buffer);
  const hw::FormatInfo& format = map_format(info->format, context.gen()).info();
  const uint32_t texels = buffer.range(info->offset, info->range) / format.bytes;
  return create_object(
      device, callbacks, view,
      device::texel_buffer_descriptor(context, buffer.address(info->offset), format, texels));
}

}  // namespace genvk::icd
