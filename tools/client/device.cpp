// Creates the logical device and its objects, and submits command buffers one at a time.
#include "tools/client/device.h"

#include <fmt/format.h>

#include <algorithm>

#include "amber/vulkan/queries.h"

namespace genvk::tools {

Device::Device(const Instance& instance, const PhysicalDevice& physical, Features& features,
               std::chrono::milliseconds timeout)
    : instance_(instance), physical_(physical), timeout_(timeout) {
  const auto families = amber::enumerate<VkQueueFamilyProperties>([&](uint32_t* count, auto data) {
    vkGetPhysicalDeviceQueueFamilyProperties(physical.handle, count, data);
  });
  const auto family = std::ranges::find_if(families, [](const VkQueueFamilyProperties& each) {
    return (each.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0;
  });
  if (family == families.end()) throw Unsupported("the device has no compute queue");
  queue_family_ = family - families.begin();
  timestamp_bits_ = family->timestampValidBits;

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = queue_family_,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                          .queueCreateInfoCount = 1,
                          .pQueueCreateInfos = &queue};
  features.apply(info);
  check(vkCreateDevice(physical.handle, &info, nullptr, &handle_), "vkCreateDevice");
  vkGetDeviceQueue(handle_, queue_family_, 0, &queue_);
}

Device::~Device() {
  if (is_hung_) return;
  for (; !destructors_.empty(); destructors_.pop_back()) destructors_.back()();
  vkDestroyDevice(handle_, nullptr);
}

VkPipeline Device::create_pipeline(std::span<const uint32_t> module, VkPipelineLayout layout,
                                   const std::string& name, VkPipelineShaderStageCreateInfo stage) {
  const VkShaderModuleCreateInfo code{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                      .codeSize = module.size_bytes(),
                                      .pCode = module.data()};
  stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
  stage.stage = VK_SHADER_STAGE_COMPUTE_BIT;
  stage.module = create(vkCreateShaderModule, vkDestroyShaderModule, code, "the module of " + name);
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .stage = stage, .layout = layout};
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(vkCreateComputePipelines(handle_, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
        "vkCreateComputePipelines");
  set_name(adopt(pipeline, vkDestroyPipeline), name);
  return pipeline;
}

void Device::set_name(VkPipeline pipeline, const std::string& name) const {
  const VkDebugUtilsObjectNameInfoEXT info{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
      .objectType = VK_OBJECT_TYPE_PIPELINE,
      .objectHandle = reinterpret_cast<uint64_t>(pipeline),
      .pObjectName = name.c_str()};
  GENVK_INSTANCE_FUNCTION(instance_.handle(), vkSetDebugUtilsObjectNameEXT)(handle_, &info);
}

Allocation Device::allocate(const VkMemoryRequirements& needs, bool is_mapped,
                            VkMemoryAllocateFlags flags) {
  VkPhysicalDeviceMemoryProperties types;
  vkGetPhysicalDeviceMemoryProperties(physical(), &types);
  const std::optional<uint32_t> type =
      amber::choose_memory_type(types, needs.memoryTypeBits, is_mapped);
  if (!type) throw DeviceError("the device has no memory that is mapped and coherent");

  const VkMemoryAllocateFlagsInfo with_flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                             .flags = flags};
  const VkMemoryAllocateInfo info{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                  .pNext = flags != 0 ? &with_flags : nullptr,
                                  .allocationSize = needs.size,
                                  .memoryTypeIndex = *type};
  VkDeviceMemory memory =
      create(vkAllocateMemory, vkFreeMemory, info, fmt::format("{} bytes of memory", needs.size));
  void* mapped = nullptr;
  if (is_mapped) check(vkMapMemory(handle_, memory, 0, VK_WHOLE_SIZE, 0, &mapped), "vkMapMemory");
  return {memory, static_cast<uint8_t*>(mapped)};
}

void Device::create_command_buffer() {
  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                     .queueFamilyIndex = queue_family_};
  const VkCommandBufferAllocateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = create(vkCreateCommandPool, vkDestroyCommandPool, pool, "a command pool"),
      .commandBufferCount = 1};
  check(vkAllocateCommandBuffers(handle_, &info, &commands_), "vkAllocateCommandBuffers");
  const VkFenceCreateInfo fence{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  fence_ = create(vkCreateFence, vkDestroyFence, fence, "a fence");
}

void Device::submit(const std::function<void(VkCommandBuffer)>& record) {
  if (!commands_) create_command_buffer();
  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                       .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  check(vkBeginCommandBuffer(commands_, &begin), "vkBeginCommandBuffer");
  record(commands_);
  full_barrier(commands_);
  check(vkEndCommandBuffer(commands_), "vkEndCommandBuffer");

  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &commands_};
  check(vkQueueSubmit(queue_, 1, &info, fence_), "vkQueueSubmit");
  const VkResult waited =
      vkWaitForFences(handle_, 1, &fence_, VK_TRUE, std::chrono::nanoseconds(timeout_).count());
  if (waited == VK_TIMEOUT) {
    is_hung_ = true;
    throw DeviceTimeout(fmt::format("the device did not finish in {} s",
                                    std::chrono::duration<double>(timeout_).count()));
  }
  check(waited, "vkWaitForFences");
  check(vkResetFences(handle_, 1, &fence_), "vkResetFences");
}

void full_barrier(VkCommandBuffer commands) {
  constexpr VkPipelineStageFlags kStages =
      VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
  constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
  constexpr VkAccessFlags kReads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT |
                                   VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_HOST_READ_BIT;
  const VkMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                .srcAccessMask = kWrites,
                                .dstAccessMask = kReads | kWrites};
  vkCmdPipelineBarrier(commands, kStages, kStages | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0,
                       nullptr, 0, nullptr);
}

}  // namespace genvk::tools
