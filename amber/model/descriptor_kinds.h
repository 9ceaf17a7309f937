// The descriptor types that a script can bind, as one table.
#pragma once

#include <vulkan/vulkan_core.h>

#include <iterator>
#include <string_view>

#include "support/invariant.h"

namespace genvk::amber {

/// A descriptor type: its name in scripts, and the usage and format feature that the bound resource
/// needs. `buffer_usage` is 0 unless it binds a buffer, and `image_usage` unless it binds an image.
struct DescriptorKind {
  std::string_view name;
  VkDescriptorType type;
  VkBufferUsageFlags buffer_usage = 0;
  VkImageUsageFlags image_usage = 0;
  VkFormatFeatureFlags format_feature = 0;

  /// The type as reflection reports it. A shader cannot tell a dynamic buffer from a plain one.
  VkDescriptorType type_in_shader() const {
    if (type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC) return VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
    if (type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC) return VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    return type;
  }
  bool is_dynamic() const { return type != type_in_shader(); }
  bool is_texel_buffer() const { return buffer_usage != 0 && format_feature != 0; }
  bool has_sampler() const {
    return type == VK_DESCRIPTOR_TYPE_SAMPLER || type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
  }
};

/// Indexed by VkDescriptorType.
inline constexpr DescriptorKind kDescriptorKinds[] = {
    {"sampler", VK_DESCRIPTOR_TYPE_SAMPLER},
    {"combined_image_sampler", VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, 0,
     VK_IMAGE_USAGE_SAMPLED_BIT, VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT},
    {"sampled_image", VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, 0, VK_IMAGE_USAGE_SAMPLED_BIT,
     VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT},
    {"storage_image", VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, 0, VK_IMAGE_USAGE_STORAGE_BIT,
     VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT},
    {"uniform_texel_buffer", VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER,
     VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT, 0, VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT},
    {"storage_texel_buffer", VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER,
     VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT, 0, VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT},
    {"uniform", VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT},
    {"storage", VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT},
    {"uniform_dynamic", VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC,
     VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT},
    {"storage_dynamic", VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC,
     VK_BUFFER_USAGE_STORAGE_BUFFER_BIT},
};

inline const DescriptorKind& kind_of(VkDescriptorType type) {
  invariant(type < std::size(kDescriptorKinds), "scripts have the descriptor type");
  return kDescriptorKinds[type];
}

}  // namespace genvk::amber
