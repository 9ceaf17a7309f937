// A program for the layers to watch. It binds buffers in the ways that a script cannot, and checks
// its own results. Each dispatch sets to[i] = from[i] * scale + 1 for its workgroups.

#include <algorithm>
#include <array>
#include <cstdio>
#include <numeric>

#include "amber/shader/build.h"
#include "tools/client/device.h"

namespace genvk::tools {
namespace {

constexpr uint32_t kBlock = 64;  // Words; a multiple of every device's offset alignment.
constexpr VkDeviceSize kBlockBytes = kBlock * sizeof(uint32_t);
constexpr VkDeviceSize kMemoryBytes = 8192;
constexpr VkDeviceSize kAliasOffset = 4096;
constexpr uint32_t kAliasBlock = kAliasOffset / kBlockBytes;
constexpr VkPipelineBindPoint kCompute = VK_PIPELINE_BIND_POINT_COMPUTE;
constexpr VkDescriptorType kStorage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;

constexpr char kShader[] = R"(#version 450
layout(binding = 0) readonly buffer From { uint from[]; };
layout(binding = 1) buffer To { uint to[]; };
layout(push_constant) uniform Constants { uint scale; };
layout(constant_id = 4) const uint kAdded = 0;
void main() { to[gl_WorkGroupID.x] = from[gl_WorkGroupID.x] * scale + kAdded; })";

class Client {
 public:
  Client(const Instance& instance, Device& device) : instance_(instance.handle()), device_(device) {
    whole_ = create_buffer(kMemoryBytes);
    alias_ = create_buffer(kMemoryBytes - kAliasOffset);
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device.handle(), whole_, &needs);
    const Allocation allocation = device.allocate(needs, true);
    check(vkBindBufferMemory(device.handle(), whole_, allocation.memory, 0), "binding");
    check(vkBindBufferMemory(device.handle(), alias_, allocation.memory, kAliasOffset), "binding");
    words_ = {reinterpret_cast<uint32_t*>(allocation.mapped), kMemoryBytes / sizeof(uint32_t)};
    std::iota(words_.begin(), words_.end(), 0);
    std::ranges::copy(std::array{5, 1, 1}, words_.begin());  // An indirect command.
    expected_.assign(words_.begin(), words_.end());
  }

  bool run() {
    device_.submit([&](VkCommandBuffer commands) {
      const VkDebugUtilsLabelEXT label{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT,
                                       .pLabelName = "first \"step\""};
      GENVK_INSTANCE_FUNCTION(instance_, vkCmdBeginDebugUtilsLabelEXT)(commands, &label);
      dispatch_with_template(commands);
      GENVK_INSTANCE_FUNCTION(instance_, vkCmdEndDebugUtilsLabelEXT)(commands);
      full_barrier(commands);
      dispatch_pushed(commands);
      full_barrier(commands);
      dispatch_secondary(commands);
    });
    return std::ranges::equal(words_, expected_);
  }

 private:
  VkBuffer create_buffer(VkDeviceSize size) {
    const VkBufferCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = size,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT};
    return device_.create(vkCreateBuffer, vkDestroyBuffer, info, "a buffer");
  }

  /// Makes a pipeline, binds it and pushes its constant.
  void bind_pipeline(VkCommandBuffer commands, const std::string& name,
                     VkDescriptorSetLayoutCreateFlags flags, uint32_t scale) {
    const VkDescriptorSetLayoutBinding bindings[] = {{0, kStorage, 1, VK_SHADER_STAGE_COMPUTE_BIT},
                                                     {1, kStorage, 1, VK_SHADER_STAGE_COMPUTE_BIT}};
    const VkDescriptorSetLayoutCreateInfo set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                              nullptr, flags, 2, bindings};
    set_layout_ = device_.create(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout, set,
                                 "a set layout");
    const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(scale)};
    const VkPipelineLayoutCreateInfo layout{
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set_layout_, 1, &range};
    layout_ = device_.create(vkCreatePipelineLayout, vkDestroyPipelineLayout, layout, "a layout");

    const amber::Spirv code = amber::build_spirv({.text = kShader});
    const VkShaderModuleCreateInfo module{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                          code.size() * sizeof(uint32_t), code.data()};
    const uint32_t added = 1;
    const VkSpecializationMapEntry entry{4, 0, sizeof(added)};
    const VkSpecializationInfo specialization{1, &entry, sizeof(added), &added};
    const VkComputePipelineCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .flags = VK_PIPELINE_CREATE_DISPATCH_BASE_BIT,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
                  VK_SHADER_STAGE_COMPUTE_BIT,
                  device_.create(vkCreateShaderModule, vkDestroyShaderModule, module, "a module"),
                  "main", &specialization},
        .layout = layout_};
    VkPipeline pipeline = VK_NULL_HANDLE;
    check(vkCreateComputePipelines(device_.handle(), VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
          "compiling");
    device_.set_name(device_.adopt(pipeline, vkDestroyPipeline), name);
    vkCmdBindPipeline(commands, kCompute, pipeline);
    vkCmdPushConstants(commands, layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(scale), &scale);
  }

  void expect(uint32_t from_block, uint32_t to_block, uint32_t scale, uint32_t first,
              uint32_t end) {
    for (uint32_t i = first; i < end; ++i) {
      expected_[to_block * kBlock + i] = expected_[from_block * kBlock + i] * scale + 1;
    }
  }

  /// Two parts of one buffer, written with a template and then copied to the set that is bound.
  void dispatch_with_template(VkCommandBuffer commands) {
    bind_pipeline(commands, "a \"quoted\"\nEND/name", 0, 2);
    const VkDescriptorPoolSize size{kStorage, 4};
    const VkDescriptorPoolCreateInfo pool{
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 2, 1, &size};
    const std::array layouts{set_layout_, set_layout_};
    const VkDescriptorSetAllocateInfo allocation{
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
        device_.create(vkCreateDescriptorPool, vkDestroyDescriptorPool, pool, "a pool"), 2,
        layouts.data()};
    std::array<VkDescriptorSet, 2> sets{};
    check(vkAllocateDescriptorSets(device_.handle(), &allocation, sets.data()), "allocating sets");

    const VkDescriptorUpdateTemplateEntry both{0,        0, 2,
                                               kStorage, 0, sizeof(VkDescriptorBufferInfo)};
    const VkDescriptorUpdateTemplateCreateInfo update{
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO,
        .descriptorUpdateEntryCount = 1,
        .pDescriptorUpdateEntries = &both,
        .descriptorSetLayout = set_layout_};
    const VkDescriptorBufferInfo parts[] = {{whole_, kBlockBytes, kBlockBytes},
                                            {whole_, (kAliasBlock + 1) * kBlockBytes, kBlockBytes}};
    vkUpdateDescriptorSetWithTemplate(
        device_.handle(), sets[0],
        device_.create(vkCreateDescriptorUpdateTemplate, vkDestroyDescriptorUpdateTemplate, update,
                       "a template"),
        parts);
    for (const uint32_t binding : {0, 1}) {
      const VkCopyDescriptorSet copy{VK_STRUCTURE_TYPE_COPY_DESCRIPTOR_SET,
                                     nullptr,
                                     sets[0],
                                     binding,
                                     0,
                                     sets[1],
                                     binding,
                                     0,
                                     1};
      vkUpdateDescriptorSets(device_.handle(), 0, nullptr, 1, &copy);
    }
    vkCmdBindDescriptorSets(commands, kCompute, layout_, 0, 1, &sets[1], 0, nullptr);
    vkCmdDispatch(commands, kBlock, 1, 1);
    expect(1, kAliasBlock + 1, 2, 0, kBlock);
  }

  void push(VkCommandBuffer commands, uint32_t binding, const VkDescriptorBufferInfo& buffer) {
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstBinding = binding,
                                     .descriptorCount = 1,
                                     .descriptorType = kStorage,
                                     .pBufferInfo = &buffer};
    GENVK_INSTANCE_FUNCTION(instance_, vkCmdPushDescriptorSetKHR)(commands, kCompute, layout_, 0, 1,
                                                                  &write);
  }

  /// Two buffers over the same memory, pushed one at a time, and an indirect dispatch.
  void dispatch_pushed(VkCommandBuffer commands) {
    bind_pipeline(commands, "aliased", VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR, 3);
    push(commands, 0, {alias_, kBlockBytes, VK_WHOLE_SIZE});
    push(commands, 1, {whole_, kAliasOffset, 2 * kBlockBytes});
    vkCmdDispatchIndirect(commands, whole_, 0);
    expect(kAliasBlock + 1, kAliasBlock, 3, 0, 5);
  }

  /// In a secondary command buffer, one dispatch that a script can hold and one that it cannot.
  void dispatch_secondary(VkCommandBuffer primary) {
    const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    const VkCommandBufferAllocateInfo allocation{
        VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
        device_.create(vkCreateCommandPool, vkDestroyCommandPool, pool, "a pool"),
        VK_COMMAND_BUFFER_LEVEL_SECONDARY, 1};
    VkCommandBuffer commands = VK_NULL_HANDLE;
    check(vkAllocateCommandBuffers(device_.handle(), &allocation, &commands), "allocating");
    const VkCommandBufferInheritanceInfo nothing{VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr, 0,
                                         &nothing};
    check(vkBeginCommandBuffer(commands, &begin), "beginning");
    bind_pipeline(commands, "secondary", VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR,
                  4);
    push(commands, 0, {alias_, 0, kBlockBytes});
    push(commands, 1, {whole_, 2 * kBlockBytes, kBlockBytes});
    vkCmdDispatch(commands, 8, 1, 1);
    vkCmdDispatchBase(commands, 8, 0, 0, 8, 1, 1);
    expect(kAliasBlock, 2, 4, 0, 16);
    check(vkEndCommandBuffer(commands), "ending");
    vkCmdExecuteCommands(primary, 1, &commands);
  }

  VkInstance instance_;
  Device& device_;
  VkBuffer whole_ = VK_NULL_HANDLE;
  VkBuffer alias_ = VK_NULL_HANDLE;
  VkDescriptorSetLayout set_layout_ = VK_NULL_HANDLE;
  VkPipelineLayout layout_ = VK_NULL_HANDLE;
  std::span<uint32_t> words_;
  std::vector<uint32_t> expected_;
};

}  // namespace
}  // namespace genvk::tools

int main() try {
  using namespace genvk::tools;
  const Instance instance;
  Features features(instance.devices().at(0));
  features.require(VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME);
  Device device(instance, instance.devices()[0], features, std::chrono::minutes(1));
  const bool is_right = Client(instance, device).run();
  std::puts(is_right ? "right" : "wrong");
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
