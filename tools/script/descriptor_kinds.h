#pragma once

#include <vulkan/vulkan_core.h>

#include <string_view>

namespace genvk::tools {

/// A descriptor type: its name in scripts, and what it asks of the resource bound to it.
struct DescriptorKind {
  std::string_view name;
  VkDescriptorType type;
  VkDescriptorType type_in_shader;  ///< A shader cannot tell a dynamic buffer from a plain one.
  VkBufferUsageFlags buffer_usage = 0;
  VkImageUsageFlags image_usage = 0;
  VkFormatFeatureFlags format_feature = 0;

  bool is_dynamic() const { return type != type_in_shader; }
  bool is_texel_buffer() const { return buffer_usage != 0 && format_feature != 0; }
  bool has_sampler() const {
    return type == VK_DESCRIPTOR_TYPE_SAMPLER || type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
  }
};

/// In the order of VkDescriptorType.
inline constexpr DescriptorKind kDescriptorKinds[] = {
    {"sampler", VK_DESCRIPTOR_TYPE_SAMPLER, VK_DESCRIPTOR_TYPE_SAMPLER},
    {"combined_image_sampler", VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
     VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, 0, VK_IMAGE_USAGE_SAMPLED_BIT,
     VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT},
    {"sampled_image", VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, 0,
     VK_IMAGE_USAGE_SAMPLED_BIT, VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT},
    {"storage_image", VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, 0,
     VK_IMAGE_USAGE_STORAGE_BIT, VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT},
    {"uniform_texel_buffer", VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER,
     VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT, 0,
     VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT},
    {"storage_texel_buffer", VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER,
     VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER, VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT, 0,
     VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT},
    {"uniform", VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
     VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT},
    {"storage", VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
     VK_BUFFER_USAGE_STORAGE_BUFFER_BIT},
    {"uniform_dynamic", VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC,
     VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT},
    {"storage_dynamic", VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC,
     VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT},
};

inline const DescriptorKind& kind_of(VkDescriptorType type) { return kDescriptorKinds[type]; }

}  // namespace genvk::tools
