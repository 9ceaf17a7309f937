// Helpers for reading a Vulkan device's lists and properties. The script runner and the layers both
// use them, and they call no Vulkan function themselves.
#pragma once

#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace genvk::amber {

/// Reads a list by Vulkan's two-call idiom: `query(&count, nullptr)`, then `query(&count, data)`.
/// Each element starts as `blank`, which sets sType where the structure has one.
template <typename T, typename Query>
std::vector<T> enumerate(const Query& query, const T& blank = {}) {
  uint32_t count = 0;
  query(&count, nullptr);
  std::vector<T> items(count, blank);
  query(&count, items.data());
  items.resize(count);
  return items;
}

inline bool has_extension(const std::vector<VkExtensionProperties>& list, std::string_view name) {
  return std::ranges::count(list, name, &VkExtensionProperties::extensionName) != 0;
}

/// Returns the index of a memory type whose bit is set in `allowed`. Memory that the host maps must
/// be coherent and is preferably cached. Other memory is preferably device-local.
inline std::optional<uint32_t> choose_memory_type(const VkPhysicalDeviceMemoryProperties& memory,
                                                  uint32_t allowed, bool is_mapped) {
  const VkMemoryPropertyFlags required =
      is_mapped ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT : 0;
  const VkMemoryPropertyFlags preferred =
      is_mapped ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  for (const VkMemoryPropertyFlags wanted : {required | preferred, required}) {
    for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
      if ((allowed >> i & 1) && (memory.memoryTypes[i].propertyFlags & wanted) == wanted) return i;
    }
  }
  return std::nullopt;
}

}  // namespace genvk::amber
