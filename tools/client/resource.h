// A script's buffer on the device, as a Vulkan buffer, an image or both.
#pragma once

#include <span>

#include "tools/client/device.h"
#include "tools/script/script.h"

namespace genvk::tools {

/// Every way in which a script binds one buffer.
struct ResourceUsage {
  VkBufferUsageFlags buffer = 0;
  VkImageUsageFlags image = 0;
  VkFormatFeatureFlags buffer_features = 0;
  VkFormatFeatureFlags image_features = 0;
};

/// Between commands the contents are in a mapped buffer. An image is filled from that buffer
/// before a dispatch, and read back into it after.
class Resource {
 public:
  /// With `prefer_linear`, an image is mapped where the device allows, and so needs no copy
  /// command.
  Resource(Device& device, const Buffer& source, const ResourceUsage& usage, bool prefer_linear);

  std::span<uint8_t> contents() const { return contents_; }
  VkBuffer buffer() const { return buffer_; }
  VkBufferView texel_view(VkDeviceSize offset, VkDeviceSize range) const;
  VkImageView image_view(uint32_t base_level) const;

  void write_image() const { move_texels(true); }
  void read_image() const { move_texels(false); }

 private:
  void create_buffer(VkBufferUsageFlags usage);
  bool can_create(const VkImageCreateInfo& info, VkFormatFeatureFlags features) const;
  void create_image(const ResourceUsage& usage, bool prefer_linear);
  void enter_general_layout() const;
  void move_texels(bool to_image) const;
  void move_mapped_texels(bool to_image) const;

  Device& device_;
  const Buffer& source_;
  VkImageAspectFlags aspect_;
  VkBuffer buffer_ = VK_NULL_HANDLE;
  std::span<uint8_t> contents_;
  VkImage image_ = VK_NULL_HANDLE;
  uint8_t* mapped_image_ = nullptr;
};

}  // namespace genvk::tools
