// Extensions that are newer than Debian 12's Vulkan headers, declared from the specification.
// Inside our namespace these declarations hide those of newer headers. newer_extensions.xml
// describes the same extensions to generate.py.
#pragma once

#include <vulkan/vulkan_core.h>

// NOLINTBEGIN(readability-identifier-naming): the names are Vulkan's.
namespace genvk::icd {

constexpr VkStructureType structure_type(uint32_t extension, uint32_t offset) {
  return static_cast<VkStructureType>(1'000'000'000 + 1000 * (extension - 1) + offset);
}

// VK_KHR_shader_expect_assume

inline constexpr auto kExpectAssumeFeaturesType = structure_type(545, 0);

struct VkPhysicalDeviceShaderExpectAssumeFeaturesKHR {
  VkStructureType sType = kExpectAssumeFeaturesType;
  void* pNext;
  VkBool32 shaderExpectAssume;
};

// VK_EXT_host_image_copy

inline constexpr auto kHostImageCopyFeaturesType = structure_type(271, 0);
inline constexpr auto kHostImageCopyPropertiesType = structure_type(271, 1);
inline constexpr auto kHostMemcpySizeType = structure_type(271, 8);
inline constexpr auto kHostImageCopyPerformanceType = structure_type(271, 9);
inline constexpr VkImageUsageFlags kImageUsageHostTransfer = 1U << 22;
inline constexpr VkFormatFeatureFlags2 kFormatFeatureHostTransfer = 1ULL << 46;

struct VkPhysicalDeviceHostImageCopyFeaturesEXT {
  VkStructureType sType = kHostImageCopyFeaturesType;
  void* pNext;
  VkBool32 hostImageCopy;
};

struct VkPhysicalDeviceHostImageCopyPropertiesEXT {
  VkStructureType sType = kHostImageCopyPropertiesType;
  void* pNext;
  uint32_t copySrcLayoutCount;
  VkImageLayout* pCopySrcLayouts;
  uint32_t copyDstLayoutCount;
  VkImageLayout* pCopyDstLayouts;
  uint8_t optimalTilingLayoutUUID[VK_UUID_SIZE];
  VkBool32 identicalMemoryTypeRequirements;
};

struct VkMemoryToImageCopyEXT {
  VkStructureType sType = structure_type(271, 2);
  const void* pNext;
  const void* pHostPointer;
  uint32_t memoryRowLength;
  uint32_t memoryImageHeight;
  VkImageSubresourceLayers imageSubresource;
  VkOffset3D imageOffset;
  VkExtent3D imageExtent;
};

struct VkImageToMemoryCopyEXT {
  VkStructureType sType = structure_type(271, 3);
  const void* pNext;
  void* pHostPointer;
  uint32_t memoryRowLength;
  uint32_t memoryImageHeight;
  VkImageSubresourceLayers imageSubresource;
  VkOffset3D imageOffset;
  VkExtent3D imageExtent;
};

struct VkCopyImageToMemoryInfoEXT {
  VkStructureType sType = structure_type(271, 4);
  const void* pNext;
  VkFlags flags;
  VkImage srcImage;
  VkImageLayout srcImageLayout;
  uint32_t regionCount;
  const VkImageToMemoryCopyEXT* pRegions;
};

struct VkCopyMemoryToImageInfoEXT {
  VkStructureType sType = structure_type(271, 5);
  const void* pNext;
  VkFlags flags;
  VkImage dstImage;
  VkImageLayout dstImageLayout;
  uint32_t regionCount;
  const VkMemoryToImageCopyEXT* pRegions;
};

struct VkHostImageLayoutTransitionInfoEXT {
  VkStructureType sType = structure_type(271, 6);
  const void* pNext;
  VkImage image;
  VkImageLayout oldLayout;
  VkImageLayout newLayout;
  VkImageSubresourceRange subresourceRange;
};

struct VkCopyImageToImageInfoEXT {
  VkStructureType sType = structure_type(271, 7);
  const void* pNext;
  VkFlags flags;
  VkImage srcImage;
  VkImageLayout srcImageLayout;
  VkImage dstImage;
  VkImageLayout dstImageLayout;
  uint32_t regionCount;
  const VkImageCopy2* pRegions;
};

struct VkSubresourceHostMemcpySizeEXT {
  VkStructureType sType = kHostMemcpySizeType;
  void* pNext;
  VkDeviceSize size;
};

struct VkHostImageCopyDevicePerformanceQueryEXT {
  VkStructureType sType = kHostImageCopyPerformanceType;
  void* pNext;
  VkBool32 optimalDeviceAccess;
  VkBool32 identicalMemoryLayout;
};

}  // namespace genvk::icd
// NOLINTEND(readability-identifier-naming)
