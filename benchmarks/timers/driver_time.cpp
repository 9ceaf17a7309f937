// driver_time MANIFEST
//
// Prints, as JSON, the least CPU time that the driver took to record a dispatch and to submit one.

#include <fmt/format.h>

#include <array>
#include <limits>
#include <nlohmann/json.hpp>

#include "amber/shader/glsl.h"
#include "benchmarks/timers/thread_time.h"
#include "support/errors.h"
#include "tools/client/device.h"

namespace {

using namespace genvk;
using namespace genvk::amber;
using namespace genvk::tools;

constexpr uint32_t kBuffers = 3;
constexpr uint32_t kDispatches = 1000;
constexpr uint32_t kSubmissions = 100;
constexpr int kRepeats = 30;

constexpr const char* kShader = R"(#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X {{ float x[]; }};
layout(binding = 1) readonly buffer Y {{ float y[]; }};
layout(binding = 2) writeonly buffer Z {{ float z[]; }};
layout(push_constant) uniform P {{ uint first; }};
void main() {{ uint i = first + gl_GlobalInvocationID.x; z[i] = x[i] {} y[i]; }})";

/// Runs `work`, which does `count` operations, several times. Returns the least time per operation.
double least_seconds(uint32_t count, const auto& work) {
  double least = std::numeric_limits<double>::infinity();
  for (int i = 0; i < kRepeats; ++i) {
    const double start = thread_seconds();
    work();
    least = std::min(least, thread_seconds() - start);
  }
  return least / count;
}

/// Two of each thing that is bound, so that a driver can skip none as redundant.
class Workload {
 public:
  explicit Workload(Device& device) : device_(device) {
    create_layouts();
    pipelines_ = {create_pipeline('+'), create_pipeline('*')};
    sets_ = {create_set(), create_set()};
    create_command_buffer();
  }

  /// A chain is what ggml records: each dispatch has another pipeline, and waits for the last.
  void record(uint32_t count, bool is_chain) const {
    check(vkResetCommandPool(device_.handle(), pool_, 0), "vkResetCommandPool");
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(commands_, &begin), "vkBeginCommandBuffer");
    for (uint32_t i = 0; i < count; ++i) {
      if (is_chain || i == 0) {
        vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines_[i % 2]);
      }
      vkCmdBindDescriptorSets(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, layout_, 0, 1,
                              &sets_[i % 2], 0, nullptr);
      vkCmdPushConstants(commands_, layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof i, &i);
      vkCmdDispatch(commands_, 1, 1, 1);
      if (is_chain) full_barrier(commands_);
    }
    check(vkEndCommandBuffer(commands_), "vkEndCommandBuffer");
  }

  void submit_and_wait(uint32_t count) const {
    const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &commands_};
    for (uint32_t i = 0; i < count; ++i) {
      check(vkQueueSubmit(queue_, 1, &info, fence_), "vkQueueSubmit");
      check(vkWaitForFences(device_.handle(), 1, &fence_, VK_TRUE, UINT64_MAX), "vkWaitForFences");
      check(vkResetFences(device_.handle(), 1, &fence_), "vkResetFences");
    }
  }

 private:
  void create_layouts();
  VkPipeline create_pipeline(char operation);
  VkDescriptorSet create_set();
  void create_command_buffer();

  Device& device_;
  VkDescriptorSetLayout set_layout_ = VK_NULL_HANDLE;
  VkPipelineLayout layout_ = VK_NULL_HANDLE;
  std::array<VkPipeline, 2> pipelines_{};
  std::array<VkDescriptorSet, 2> sets_{};
  VkCommandPool pool_ = VK_NULL_HANDLE;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  VkQueue queue_ = VK_NULL_HANDLE;
  VkFence fence_ = VK_NULL_HANDLE;
};

void Workload::create_layouts() {
  std::array<VkDescriptorSetLayoutBinding, kBuffers> bindings{};
  for (uint32_t i = 0; i < kBuffers; ++i) {
    bindings[i] = {i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
  }
  const VkDescriptorSetLayoutCreateInfo set{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = kBuffers,
      .pBindings = bindings.data()};
  set_layout_ = device_.create(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout, set,
                               "a set layout");
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(uint32_t)};
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .setLayoutCount = 1,
                                        .pSetLayouts = &set_layout_,
                                        .pushConstantRangeCount = 1,
                                        .pPushConstantRanges = &range};
  layout_ = device_.create(vkCreatePipelineLayout, vkDestroyPipelineLayout, info, "a layout");
}

VkPipeline Workload::create_pipeline(char operation) {
  return device_.create_pipeline(compile_glsl({.text = fmt::format(kShader, operation)}), layout_,
                                 "the workload");
}

VkDescriptorSet Workload::create_set() {
  const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, kBuffers};
  const VkDescriptorPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                        .maxSets = 1,
                                        .poolSizeCount = 1,
                                        .pPoolSizes = &size};
  const VkDescriptorSetAllocateInfo info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
      .descriptorPool =
          device_.create(vkCreateDescriptorPool, vkDestroyDescriptorPool, pool, "a pool"),
      .descriptorSetCount = 1,
      .pSetLayouts = &set_layout_};
  VkDescriptorSet set = VK_NULL_HANDLE;
  check(vkAllocateDescriptorSets(device_.handle(), &info, &set), "vkAllocateDescriptorSets");
  for (uint32_t binding = 0; binding < kBuffers; ++binding) {
    const VkBufferCreateInfo storage{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                     .size = 8192,
                                     .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    const VkDescriptorBufferInfo buffer{
        device_.create(vkCreateBuffer, vkDestroyBuffer, storage, "a buffer"), 0, VK_WHOLE_SIZE};
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device_.handle(), buffer.buffer, &needs);
    check(vkBindBufferMemory(device_.handle(), buffer.buffer, device_.allocate(needs, true).memory,
                             0),
          "vkBindBufferMemory");
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set,
                                     .dstBinding = binding,
                                     .descriptorCount = 1,
                                     .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                     .pBufferInfo = &buffer};
    vkUpdateDescriptorSets(device_.handle(), 1, &write, 0, nullptr);
  }
  return set;
}

/// The first queue family of these drivers is the one that Device chose.
void Workload::create_command_buffer() {
  pool_ = device_.create(vkCreateCommandPool, vkDestroyCommandPool,
                         VkCommandPoolCreateInfo{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO},
                         "a command pool");
  const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = pool_,
                                         .commandBufferCount = 1};
  check(vkAllocateCommandBuffers(device_.handle(), &info, &commands_), "vkAllocateCommandBuffers");
  vkGetDeviceQueue(device_.handle(), 0, 0, &queue_);
  fence_ = device_.create(vkCreateFence, vkDestroyFence,
                          VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, "a fence");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw InputError("usage: driver_time MANIFEST");
  select_driver(argv[1]);
  const Instance instance;
  if (instance.devices().empty()) throw DeviceError(fmt::format("{} finds no device", argv[1]));
  Features features(instance.devices().front());
  Device device(instance, instance.devices().front(), features, std::chrono::minutes(1));
  const Workload workload(device);

  nlohmann::json seconds;
  seconds["dispatch"] = least_seconds(kDispatches, [&] { workload.record(kDispatches, false); });
  seconds["chained_dispatch"] =
      least_seconds(kDispatches, [&] { workload.record(kDispatches, true); });
  workload.record(1, false);
  seconds["submit"] = least_seconds(kSubmissions, [&] { workload.submit_and_wait(kSubmissions); });
  fmt::print("{}\n", seconds.dump());
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "driver_time: %s\n", error.what());
  return EXIT_FAILURE;
}
