#include "icd/image_view.h"

#include <algorithm>

#include "codegen/image_word.h"
#include "hardware/image/image_surface.h"
#include "icd/device.h"
#include "icd/image.h"
#include "icd/memory.h"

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

Descriptor describe(const hw::ImageSurface& surface, const Image& image) {
  return {.surface = to_surface_state(hw::pack_image_surface(surface)), .address = image.address()};
}

}  // namespace

ImageView::ImageView(const GpuResources& resources, const VkImageViewCreateInfo& info)
    : sampled_(resources.null_descriptor()), storage_(resources.null_descriptor()) {
  const Image& image = *from_handle(info.image);
  // A 2D view of a 3D image can only be an attachment.
  if (image.is_3d() && info.viewType != VK_IMAGE_VIEW_TYPE_3D) return;

  const FormatMapping& format = map_format(info.format, resources.gen());
  const VkImageSubresourceRange range = image.resolve(info.subresourceRange);
  hw::ImageSurface surface{.layout = image.layout(),
                           .format = format.hardware,
                           .address = image.address().value(),
                           .mocs = resources.mocs(),
                           .first_level = range.baseMipLevel,
                           .first_layer = range.baseArrayLayer,
                           .layers = range.layerCount};
  // Typed messages take one level and no swizzle, and see a cube as its layers.
  storage_ = describe(surface, image);

  surface.swizzle = swizzle_of(info.components, format);
  surface.levels = range.levelCount;
  if (info.viewType == VK_IMAGE_VIEW_TYPE_CUBE || info.viewType == VK_IMAGE_VIEW_TYPE_CUBE_ARRAY) {
    surface.layout.shape.type = hw::SurfaceType::Cube;
  }
  sampled_ = describe(surface, image);
  sampled_.size = codegen::image_word_of(surface, resources.gpu().traits);
}

BufferView::BufferView(const GpuResources& resources, const VkBufferViewCreateInfo& info)
    : descriptor_(resources.null_descriptor()) {
  const Buffer& buffer = *from_handle(info.buffer);
  const hw::FormatInfo& format = map_format(info.format, resources.gen()).info();
  const uint32_t texels = buffer.range(info.offset, info.range) / format.bytes;
  if (texels == 0) return;
  const drm::Address address = buffer.address(info.offset);
  const hw::cmd::BufferSurface surface{.address = address.value(),
                                       .elements = texels,
                                       .stride = format.bytes,
                                       .format = static_cast<uint32_t>(format.format),
                                       .mocs = resources.mocs()};
  descriptor_ = {
      .surface = to_surface_state(hw::cmd::pack_buffer_surface(resources.gen(), surface)),
      .address = address,
      .size = texels};
}

VkResult api::CreateImageView(VkDevice device, const VkImageViewCreateInfo* info,
                              const VkAllocationCallbacks* callbacks, VkImageView* view) {
  return create_object(device, callbacks, view, from_handle(device)->resources(), *info);
}

void api::DestroyImageView(VkDevice device, VkImageView view,
                           const VkAllocationCallbacks* callbacks) {
  destroy_object(device, view, callbacks);
}

VkResult api::CreateBufferView(VkDevice device, const VkBufferViewCreateInfo* info,
                               const VkAllocationCallbacks* callbacks, VkBufferView* view) {
  return create_object(device, callbacks, view, from_handle(device)->resources(), *info);
}

void api::DestroyBufferView(VkDevice device, VkBufferView view,
                            const VkAllocationCallbacks* callbacks) {
  destroy_object(device, view, callbacks);
}

}  // namespace genvk::icd
