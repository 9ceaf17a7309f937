// A Vulkan instance, and the physical devices that the loader finds through it.
#pragma once

#include <vulkan/vulkan_core.h>

#include <atomic>
#include <string>
#include <string_view>
#include <vector>

#include "tools/support/enumerate.h"

namespace genvk::tools {

/// Throws a DeviceError that names the call and the result, unless it is a success.
void check(VkResult result, std::string_view call);

struct PhysicalDevice {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  VkPhysicalDeviceProperties properties{};
};

class Instance {
 public:
  /// With `validate`, the Khronos validation layer's messages are printed and counted.
  explicit Instance(bool validate = false);
  ~Instance();
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;

  VkInstance handle() const { return handle_; }
  const std::vector<PhysicalDevice>& devices() const { return devices_; }
  bool offers(std::string_view extension) const;
  /// The number of the validation layer's warnings and errors since the last call.
  int take_message_count() { return message_count_.exchange(0); }

 private:
  std::vector<VkExtensionProperties> extensions_;
  std::atomic<int> message_count_ = 0;
  VkInstance handle_ = VK_NULL_HANDLE;
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
  std::vector<PhysicalDevice> devices_;
};

/// Makes the loader use this driver alone, in this process and in those that it starts.
void select_driver(const std::string& manifest);

}  // namespace genvk::tools

/// An extension's function, which the loader does not export.
#define GENVK_INSTANCE_FUNCTION(instance, name) \
  reinterpret_cast<PFN_##name>(vkGetInstanceProcAddr(instance, #name))
