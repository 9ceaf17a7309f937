#include "tests/witnesses/images/probe.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "amber/shader/build.h"

namespace genvk::tools {
namespace {

using namespace amber;

constexpr uint32_t kInvocations = 240;
constexpr uint32_t kLevels = 3;
constexpr VkDeviceSize kNoiseBytes = 1 << 17;

// Images are 12 by 20 by 4 and cubes 12 by 12, so every edge and centre of a texel lies at a
// multiple of 1/120. The coordinates stay between those, where rounding cannot choose the texel.
constexpr const char* kShader = R"(#version 450
layout(local_size_x = 60) in;
layout(binding = 0) uniform {} t;
layout(binding = 1) buffer Results {{ vec4 results[]; }};
uint state = gl_GlobalInvocationID.x;
int below(int end) {{ state = state * 747796405u + 2891336453u; return int((state ^ state >> 15) >> 8) % end; }}
float between(int low, int high) {{ return (below(120 * (high - low)) + 0.5) / 120 + low; }}
void main() {{
  int id = int(gl_GlobalInvocationID.x);
  ivec3 own = ivec3(id % 12, id / 12, id % 3);
  ivec3 texel = ivec3(below(3), below(5), below(2));
  int level = int(gl_WorkGroupID.x) % 2;
  vec3 p = vec3(between(-2, 3), between(-1, 2), between(-1, 2));
  float layer = below(5) - 1.25;
  float lod = (below(16) + 0.5) / 4 - 1;
  vec3 direction = vec3(2 * between(0, 1) - 1, 2 * between(0, 1) - 1, 2 * between(0, 1) - 1);
  direction[below(3)] = 2 * below(2) - 1;
  results[id] = vec4({});
}})";

struct HostBuffer {
  VkBuffer handle;
  uint8_t* bytes;
};

HostBuffer make_buffer(Device& device, VkDeviceSize size) {
  const VkBufferCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = size,
      .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT};
  VkBuffer buffer = device.create(vkCreateBuffer, vkDestroyBuffer, info, "a buffer");
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device.handle(), buffer, &needs);
  const Allocation allocation = device.allocate(needs, true);
  check(vkBindBufferMemory(device.handle(), buffer, allocation.memory, 0), "vkBindBufferMemory");
  return {buffer, allocation.mapped};
}

VkImageCreateInfo image_info(const Probe& probe) {
  VkImageCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
      .imageType = VK_IMAGE_TYPE_2D,
      .format = probe.format,
      .extent = {12, 20, 1},
      .mipLevels = kLevels,
      .arrayLayers = 4,
      .samples = VK_SAMPLE_COUNT_1_BIT,
      .usage = VkImageUsageFlags{VK_IMAGE_USAGE_TRANSFER_DST_BIT} |
               (probe.is_storage() ? VK_IMAGE_USAGE_STORAGE_BIT : VK_IMAGE_USAGE_SAMPLED_BIT)};
  if (probe.type == VK_IMAGE_VIEW_TYPE_1D || probe.type == VK_IMAGE_VIEW_TYPE_1D_ARRAY) {
    info.imageType = VK_IMAGE_TYPE_1D;
    info.extent.height = 1;
  } else if (probe.type == VK_IMAGE_VIEW_TYPE_3D) {
    info.imageType = VK_IMAGE_TYPE_3D;
    info.extent.depth = 4;
    info.arrayLayers = 1;
  } else if (probe.type == VK_IMAGE_VIEW_TYPE_CUBE || probe.type == VK_IMAGE_VIEW_TYPE_CUBE_ARRAY) {
    info.flags = VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
    info.extent.height = 12;
    info.arrayLayers = 18;
  }
  return info;
}

void upload_noise(Device& device, VkImage image, const VkImageCreateInfo& info) {
  const HostBuffer noise = make_buffer(device, kNoiseBytes);
  std::generate_n(noise.bytes, kNoiseBytes,
                  [random = std::minstd_rand()]() mutable { return random() >> 8; });
  const VkImageMemoryBarrier to_general{
      .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
      .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
      .newLayout = VK_IMAGE_LAYOUT_GENERAL,
      .image = image,
      .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, kLevels, 0, info.arrayLayers}};
  device.submit([&](VkCommandBuffer commands) {
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                         VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr, 0, nullptr, 1, &to_general);
    for (uint32_t level = 0; level < kLevels; ++level) {
      const auto at_level = [&](uint32_t size) { return std::max(size >> level, 1U); };
      const VkBufferImageCopy copy{
          .bufferOffset = 4800 * level,
          .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, level, 0, info.arrayLayers},
          .imageExtent = {at_level(info.extent.width), at_level(info.extent.height),
                          at_level(info.extent.depth)}};
      vkCmdCopyBufferToImage(commands, noise.handle, image, VK_IMAGE_LAYOUT_GENERAL, 1, &copy);
    }
  });
}

VkImageView make_view(Device& device, const Probe& probe) {
  const VkImageCreateInfo info = image_info(probe);
  VkImage image = device.create(vkCreateImage, vkDestroyImage, info, "an image");
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(device.handle(), image, &needs);
  check(vkBindImageMemory(device.handle(), image, device.allocate(needs, false).memory, 0),
        "vkBindImageMemory");
  upload_noise(device, image, info);
  const bool is_array = probe.type > VK_IMAGE_VIEW_TYPE_CUBE;
  const uint32_t one_layer = probe.type == VK_IMAGE_VIEW_TYPE_CUBE ? 6 : 1;
  const VkImageViewCreateInfo view{
      .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
      .image = image,
      .viewType = probe.type,
      .format = probe.format,
      .components = probe.swizzle,
      .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, probe.first_level,
                           probe.is_storage() ? 1 : kLevels - probe.first_level, probe.first_layer,
                           is_array ? info.arrayLayers - probe.first_layer : one_layer}};
  return device.create(vkCreateImageView, vkDestroyImageView, view, "a view");
}

VkPipeline make_pipeline(Device& device, const Probe& probe, VkPipelineLayout layout) {
  const Spirv code =
      build_spirv({.text = fmt::format(kShader, probe.declaration, probe.expression)});
  return device.create_pipeline(code, layout, "the probe");
}

}  // namespace

bool supports(const Device& device, const Probe& probe) {
  VkFormatProperties properties;
  vkGetPhysicalDeviceFormatProperties(device.physical(), probe.format, &properties);
  return (properties.optimalTilingFeatures &
          (probe.is_storage() ? VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT
                              : VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT)) != 0;
}

std::vector<float> run_probe(Device& device, const Probe& probe) {
  const VkDescriptorType type = probe.is_storage() ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE
                                                   : VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
  const std::array<VkDescriptorSetLayoutBinding, 2> bindings{
      {{0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT},
       {1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT}}};
  const VkDescriptorSetLayoutCreateInfo set_info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR,
      .bindingCount = bindings.size(),
      .pBindings = bindings.data()};
  VkDescriptorSetLayout set = device.create(vkCreateDescriptorSetLayout,
                                            vkDestroyDescriptorSetLayout, set_info, "a set layout");
  const VkPipelineLayoutCreateInfo layout_info{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
      .setLayoutCount = 1,
      .pSetLayouts = &set};
  VkPipelineLayout layout =
      device.create(vkCreatePipelineLayout, vkDestroyPipelineLayout, layout_info, "a layout");
  VkPipeline pipeline = make_pipeline(device, probe, layout);

  std::vector<float> results(4 * kInvocations);
  const HostBuffer output = make_buffer(device, 4 * results.size());
  const VkDescriptorImageInfo image{
      device.create(vkCreateSampler, vkDestroySampler, probe.sampler, "a sampler"),
      make_view(device, probe), VK_IMAGE_LAYOUT_GENERAL};
  const VkDescriptorBufferInfo buffer{output.handle, 0, VK_WHOLE_SIZE};
  std::array<VkWriteDescriptorSet, 2> writes{};
  for (uint32_t i = 0; i < writes.size(); ++i) {
    writes[i] = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                 .dstBinding = i,
                 .descriptorCount = 1,
                 .descriptorType = bindings[i].descriptorType,
                 .pImageInfo = &image,
                 .pBufferInfo = &buffer};
  }
  const auto push = reinterpret_cast<PFN_vkCmdPushDescriptorSetKHR>(
      vkGetDeviceProcAddr(device.handle(), "vkCmdPushDescriptorSetKHR"));
  device.submit([&](VkCommandBuffer commands) {
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    push(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, writes.size(), writes.data());
    vkCmdDispatch(commands, kInvocations / 60, 1, 1);
  });
  std::memcpy(results.data(), output.bytes, 4 * results.size());
  return results;
}

}  // namespace genvk::tools
