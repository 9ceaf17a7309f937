// The functions of the layer or the driver below us.
#pragma once

#include <vulkan/vulkan_core.h>

#include <string>

namespace genvk::layers {

/// The way down the chain for one device, and for its instance.
struct Link {
  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice physical_device = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  PFN_vkGetInstanceProcAddr get_instance_function = nullptr;
  PFN_vkGetDeviceProcAddr get_device_function = nullptr;

  /// Each tries the name as it is, and then with KHR.
  PFN_vkVoidFunction find_instance_function(const std::string& name) const;
  PFN_vkVoidFunction find_device_function(const std::string& name) const;
};

/// The structure of this type in a pNext chain, or null.
template <typename Struct>
const Struct* find_in_chain(const void* chain, VkStructureType type) {
  const auto* each = static_cast<const VkBaseInStructure*>(chain);
  while (each && each->sType != type) each = each->pNext;
  return reinterpret_cast<const Struct*>(each);
}

}  // namespace genvk::layers

// Declare a member, named as the Vulkan function is, that points at the next one down. The class
// must have an earlier member `link`.
#define GENVK_NEXT(name) \
  const PFN_##name name = reinterpret_cast<PFN_##name>(link.find_device_function(#name))
#define GENVK_NEXT_OF_INSTANCE(name) \
  const PFN_##name name = reinterpret_cast<PFN_##name>(link.find_instance_function(#name))
