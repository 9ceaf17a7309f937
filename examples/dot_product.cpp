// A whole Vulkan compute program: the dot product of two vectors, by dot_product.comp.
//
//   genvk exec --sim skl -- build/bin/dot_product
#include <vulkan/vulkan.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "dot_product_spirv.h"  // The array kShader, made by glslangValidator.

namespace {

constexpr uint32_t kLength = 1024;
constexpr uint32_t kWorkgroupSize = 64;

/// The shader's one buffer.
struct Data {
  int32_t sum;
  int32_t a[kLength];
  int32_t b[kLength];
};

void check(VkResult result) {
  if (result >= VK_SUCCESS) return;
  std::fprintf(stderr, "Vulkan error %d; `genvk devices` says whether there is a GPU\n", result);
  std::exit(1);
}

class DotProduct {
 public:
  DotProduct() {
    open_device();
    create_buffer();
    create_pipeline();
    create_descriptor_set();
  }

  ~DotProduct() {
    vkDestroyDescriptorPool(device_, descriptor_pool_, nullptr);
    vkDestroyPipeline(device_, pipeline_, nullptr);
    vkDestroyPipelineLayout(device_, layout_, nullptr);
    vkDestroyDescriptorSetLayout(device_, set_layout_, nullptr);
    vkDestroyBuffer(device_, buffer_, nullptr);
    vkFreeMemory(device_, memory_, nullptr);
    vkDestroyDevice(device_, nullptr);
    vkDestroyInstance(instance_, nullptr);
  }

  Data& data() { return *static_cast<Data*>(mapped_); }

  void run() {
    const VkCommandPoolCreateInfo pool_info{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                            .queueFamilyIndex = kQueueFamily};
    VkCommandPool pool;
    check(vkCreateCommandPool(device_, &pool_info, nullptr, &pool));
    const VkCommandBufferAllocateInfo allocation{
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = pool,
        .commandBufferCount = 1};
    VkCommandBuffer commands;
    check(vkAllocateCommandBuffers(device_, &allocation, &commands));
    record(commands);

    VkQueue queue;
    vkGetDeviceQueue(device_, kQueueFamily, 0, &queue);
    const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                              .commandBufferCount = 1,
                              .pCommandBuffers = &commands};
    check(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
    check(vkQueueWaitIdle(queue));
    vkDestroyCommandPool(device_, pool, nullptr);
  }

 private:
  /// genvk has one queue family, for compute and transfer.
  static constexpr uint32_t kQueueFamily = 0;

  void open_device() {
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .apiVersion = VK_API_VERSION_1_1};
    const VkInstanceCreateInfo instance{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                        .pApplicationInfo = &application};
    check(vkCreateInstance(&instance, nullptr, &instance_));
    uint32_t count = 1;
    check(vkEnumeratePhysicalDevices(instance_, &count, &gpu_));
    check(count == 1 ? VK_SUCCESS : VK_ERROR_INITIALIZATION_FAILED);

    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                        .queueFamilyIndex = kQueueFamily,
                                        .queueCount = 1,
                                        .pQueuePriorities = &priority};
    const VkDeviceCreateInfo device{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                    .queueCreateInfoCount = 1,
                                    .pQueueCreateInfos = &queue};
    check(vkCreateDevice(gpu_, &device, nullptr, &device_));
  }

  void create_buffer() {
    const VkBufferCreateInfo buffer{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                    .size = sizeof(Data),
                                    .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    check(vkCreateBuffer(device_, &buffer, nullptr, &buffer_));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device_, buffer_, &needs);

    // Vulkan promises every buffer a type of memory that is mapped and coherent.
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(gpu_, &memory);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) ||
           !(memory.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)) {
      ++type;
    }
    const VkMemoryAllocateInfo allocation{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                          .allocationSize = needs.size,
                                          .memoryTypeIndex = type};
    check(vkAllocateMemory(device_, &allocation, nullptr, &memory_));
    check(vkBindBufferMemory(device_, buffer_, memory_, 0));
    check(vkMapMemory(device_, memory_, 0, VK_WHOLE_SIZE, 0, &mapped_));
  }

  void create_pipeline() {
    const VkDescriptorSetLayoutBinding binding{0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                               VK_SHADER_STAGE_COMPUTE_BIT};
    const VkDescriptorSetLayoutCreateInfo set{
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = 1,
        .pBindings = &binding};
    check(vkCreateDescriptorSetLayout(device_, &set, nullptr, &set_layout_));
    const VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                            .setLayoutCount = 1,
                                            .pSetLayouts = &set_layout_};
    check(vkCreatePipelineLayout(device_, &layout, nullptr, &layout_));

    const VkShaderModuleCreateInfo code{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                        .codeSize = sizeof(kShader),
                                        .pCode = kShader};
    VkShaderModule module;
    check(vkCreateShaderModule(device_, &code, nullptr, &module));
    const VkComputePipelineCreateInfo pipeline{
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = "main"},
        .layout = layout_};
    check(vkCreateComputePipelines(device_, VK_NULL_HANDLE, 1, &pipeline, nullptr, &pipeline_));
    vkDestroyShaderModule(device_, module, nullptr);
  }

  void create_descriptor_set() {
    const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1};
    const VkDescriptorPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                          .maxSets = 1,
                                          .poolSizeCount = 1,
                                          .pPoolSizes = &size};
    check(vkCreateDescriptorPool(device_, &pool, nullptr, &descriptor_pool_));
    const VkDescriptorSetAllocateInfo allocation{
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = descriptor_pool_,
        .descriptorSetCount = 1,
        .pSetLayouts = &set_layout_};
    check(vkAllocateDescriptorSets(device_, &allocation, &set_));
    const VkDescriptorBufferInfo whole{buffer_, 0, VK_WHOLE_SIZE};
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set_,
                                     .descriptorCount = 1,
                                     .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                     .pBufferInfo = &whole};
    vkUpdateDescriptorSets(device_, 1, &write, 0, nullptr);
  }

  void record(VkCommandBuffer commands) const {
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(commands, &begin));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_, 0, 1, &set_, 0,
                            nullptr);
    vkCmdDispatch(commands, kLength / kWorkgroupSize, 1, 1);
    const VkMemoryBarrier to_host{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                  .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                                  .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT,
                         0, 1, &to_host, 0, nullptr, 0, nullptr);
    check(vkEndCommandBuffer(commands));
  }

  VkInstance instance_{};
  VkPhysicalDevice gpu_{};
  VkDevice device_{};
  VkBuffer buffer_{};
  VkDeviceMemory memory_{};
  void* mapped_ = nullptr;
  VkDescriptorSetLayout set_layout_{};
  VkPipelineLayout layout_{};
  VkPipeline pipeline_{};
  VkDescriptorPool descriptor_pool_{};
  VkDescriptorSet set_{};
};

}  // namespace

int main() {
  DotProduct gpu;
  Data& data = gpu.data();
  data.sum = 0;
  int32_t expected = 0;
  for (uint32_t i = 0; i < kLength; ++i) {
    data.a[i] = static_cast<int32_t>(i);
    data.b[i] = static_cast<int32_t>(kLength - i);
    expected += data.a[i] * data.b[i];
  }
  gpu.run();
  std::printf("The GPU says %d, and the CPU says %d.\n", data.sum, expected);
  return data.sum == expected ? 0 : 1;
}
