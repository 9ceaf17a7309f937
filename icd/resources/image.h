// VkImage: a layout of texels, bound to memory.
#pragma once

#include "device/drm/bo.h"
#include "hardware/image/layout.h"
#include "icd/api/object.h"
#include "icd/resources/format.h"

namespace genvk::icd {

/// Without a shared cache, the GPU snoops cached memory, where only a linear surface may lie (the
/// Broxton manual, volume 2c, "Tile Mode"). Vulkan wants one answer for all images of a tiling.
bool may_lie_in_cached_memory(VkImageTiling tiling, const hw::Traits& traits);

/// An image's texels are stored in the same way in every VkImageLayout.
class Image : public Object {
 public:
  Image(const hw::Traits& traits, const VkImageCreateInfo& info);

  const FormatMapping& format() const { return format_; }
  const hw::ImageLayout& layout() const { return layout_; }
  VkImageTiling tiling() const { return tiling_; }
  bool is_3d() const { return layout_.shape.type == hw::SurfaceType::Image3D; }
  void bind(DeviceMemory& memory, VkDeviceSize offset);
  device::Address address() const { return address_; }
  /// The host's mapping, or null unless the image was created for host copies.
  std::byte* host_data() const { return host_data_; }

  /// Returns `range`, with VK_REMAINING_MIP_LEVELS and VK_REMAINING_ARRAY_LAYERS resolved.
  VkImageSubresourceRange resolve(VkImageSubresourceRange range) const;
  VkExtent3D extent(uint32_t level) const;

 private:
  const FormatMapping& format_;
  hw::ImageLayout layout_;
  VkImageTiling tiling_;
  bool is_copied_on_host_;
  device::Address address_;
  std::byte* host_data_ = nullptr;
};

}  // namespace genvk::icd
