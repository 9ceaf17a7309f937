// A logical Vulkan device with one compute queue and synchronous submission. It owns every object
// that is created through it, and destroys them in reverse order.
#pragma once

#include <vulkan/vulkan_core.h>

#include <chrono>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "tools/client/features.h"
#include "tools/client/instance.h"

namespace genvk::tools {

struct Allocation {
  VkDeviceMemory memory = VK_NULL_HANDLE;
  uint8_t* mapped = nullptr;  ///< Null unless the memory is mapped.
};

class Device {
 public:
  /// Enables what has been requested of `features`. `timeout` bounds the wait in each submit().
  Device(const Instance& instance, const PhysicalDevice& physical, Features& features,
         std::chrono::milliseconds timeout);
  ~Device();
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  VkDevice handle() const { return handle_; }
  VkPhysicalDevice physical() const { return physical_.handle; }
  const VkPhysicalDeviceLimits& limits() const { return physical_.properties.limits; }
  uint32_t timestamp_bits() const { return timestamp_bits_; }

  template <typename Handle>
  using Destroy = void (*)(VkDevice, Handle, const VkAllocationCallbacks*);

  /// Creates an object that lives as long as the device. `what` names it in an error.
  template <typename Info, typename Handle>
  Handle create(VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                Destroy<Handle> destroy, const Info& info, const std::string& what) {
    Handle object = VK_NULL_HANDLE;
    check(make(handle_, &info, nullptr, &object), "creating " + what);
    return adopt(object, destroy);
  }

  /// Takes ownership of an object that was created elsewhere.
  template <typename Handle>
  Handle adopt(Handle object, Destroy<Handle> destroy) {
    destructors_.emplace_back([=, this] { destroy(handle_, object, nullptr); });
    return object;
  }

  /// Creates a named compute pipeline. The caller fills only the entry point, flags, specialization
  /// and pNext of `stage`.
  VkPipeline create_pipeline(std::span<const uint32_t> module, VkPipelineLayout layout,
                             const std::string& name,
                             VkPipelineShaderStageCreateInfo stage = {.pName = "main"});

  /// Gives a pipeline the name that layers and debuggers show.
  void set_name(VkPipeline pipeline, const std::string& name) const;

  /// Allocates memory that lives as long as the device. Mapped memory is host-coherent.
  Allocation allocate(const VkMemoryRequirements& needs, bool is_mapped,
                      VkMemoryAllocateFlags flags = 0);

  /// Records commands, runs them and waits. Their writes are then visible to the host and to later
  /// commands.
  void submit(const std::function<void(VkCommandBuffer)>& record);

 private:
  void create_command_buffer();

  const Instance& instance_;
  const PhysicalDevice& physical_;
  std::chrono::milliseconds timeout_;
  uint32_t queue_family_ = 0;
  uint32_t timestamp_bits_ = 0;
  VkDevice handle_ = VK_NULL_HANDLE;
  VkQueue queue_ = VK_NULL_HANDLE;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  VkFence fence_ = VK_NULL_HANDLE;
  bool is_hung_ = false;  ///< Whether a submission timed out, so that nothing may be destroyed.
  std::vector<std::function<void()>> destructors_;
};

/// Records a barrier from all earlier shader and transfer writes to later commands and host reads.
void full_barrier(VkCommandBuffer commands);

}  // namespace genvk::tools
