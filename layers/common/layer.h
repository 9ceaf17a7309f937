// What each layer defines, for the entry points that they share.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "layers/common/device.h"
#include "support/float_environment.h"

namespace genvk::layers {

/// A function of the layer that takes the place of a Vulkan function, and of its KHR alias.
struct Hook {
  std::string_view name;
  PFN_vkVoidFunction function;
};

/// The device that a VkDevice, a VkQueue or a VkCommandBuffer belongs to.
Device& device_of(const void* handle);

template <auto Method>
struct Thunk;

template <typename Class, typename Result, typename Handle, typename... Arguments,
          Result (Class::*Method)(Handle, Arguments...)>
struct Thunk<Method> {
  static Result call(Handle handle, Arguments... arguments) noexcept {
    const DefaultFloatEnvironment environment;
    return (static_cast<Class&>(device_of(handle)).*Method)(handle, arguments...);
  }
};

/// Creates the device below us, and sets Link::device.
using CreateDevice = std::function<VkResult(const VkDeviceCreateInfo&)>;

/// Calls `create`, with `info` or more, and returns the layer's device. Null if that failed.
std::unique_ptr<Device> open_device(const Link& link, const VkDeviceCreateInfo& info,
                                    const CreateDevice& create);

/// The layer's own, beside Device::hooks().
std::span<const Hook> layer_hooks();

}  // namespace genvk::layers

/// The Hook that sends the Vulkan function `name` to a method with the same parameters.
#define GENVK_HOOK(name, method)                                                                 \
  ::genvk::layers::Hook {                                                                        \
    #name,                                                                                       \
        reinterpret_cast<PFN_vkVoidFunction>(PFN_##name{::genvk::layers::Thunk<(method)>::call}) \
  }
