// A Vulkan instance with the physical devices that the loader finds, and the errors of Vulkan
// calls.
#pragma once

#include <vulkan/vulkan_core.h>

#include <atomic>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "amber/vulkan/queries.h"
#include "support/errors.h"

namespace genvk::tools {

/// A Vulkan call failed, or there is no usable device or driver.
struct DeviceError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Submitted work did not finish in time. It may still be running, so none of its device's objects
/// may be destroyed.
struct DeviceTimeout : DeviceError {
  using DeviceError::DeviceError;
};

/// Throws a DeviceError that names the call and the result, if the result is an error.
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
  /// Whether the instance extension is available.
  bool offers(std::string_view name) const { return amber::has_extension(extensions_, name); }
  /// Returns the number of the validation layer's warnings and errors since the last call.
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

/// Looks up an extension's function, which the loader does not export as a symbol.
#define GENVK_INSTANCE_FUNCTION(instance, name) \
  reinterpret_cast<PFN_##name>(vkGetInstanceProcAddr(instance, #name))
