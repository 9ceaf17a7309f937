// The Vulkan objects for one of a script's buffers: a mapped buffer, and an image if it is bound as
// one.
#pragma once

#include <span>

#include "amber/model/script.h"
#include "tools/client/device.h"

namespace genvk::tools {

/// The usage flags and format features that all of a script's bindings of one buffer need.
struct ResourceUsage {
  VkBufferUsageFlags buffer = 0;
  VkImageUsageFlags image = 0;
  VkFormatFeatureFlags buffer_features = 0;
  VkFormatFeatureFlags image_features = 0;
};

/// Between a script's commands, the mapped buffer holds the current contents. An image is filled
/// from that buffer before a dispatch, and is read back into it afterwards.
class Resource {
 public:
  /// With `prefer_linear`, an image is linear and mapped if the device allows that. The host then
  /// copies its texels, and no transfer command is needed.
  Resource(Device& device, const amber::Buffer& source, const ResourceUsage& usage,
           bool prefer_linear);

  std::span<uint8_t> contents() const { return contents_; }
  VkBuffer buffer() const { return buffer_; }
  VkBufferView texel_view(VkDeviceSize offset, VkDeviceSize range) const;
  VkImageView image_view(uint32_t base_level, VkComponentMapping swizzle) const;
  /// The buffer's usage must allow this.
  VkDeviceAddress address() const;

  /// These two copy mip level 0 from the buffer to the image, and back.
  void write_image() const { copy_texels(true); }
  void read_image() const { copy_texels(false); }

 private:
  void create_buffer(VkBufferUsageFlags usage);
  bool can_create(const VkImageCreateInfo& info, VkFormatFeatureFlags features) const;
  void create_image(const ResourceUsage& usage, bool prefer_linear);
  void transition_to_general_layout() const;
  void copy_texels(bool to_image) const;
  void copy_mapped_texels(bool to_image) const;

  Device& device_;
  const amber::Buffer& source_;
  VkImageAspectFlags aspect_;
  VkBuffer buffer_ = VK_NULL_HANDLE;
  std::span<uint8_t> contents_;
  VkImage image_ = VK_NULL_HANDLE;
  uint8_t* mapped_image_ = nullptr;  ///< Null unless the image is linear.
};

}  // namespace genvk::tools
