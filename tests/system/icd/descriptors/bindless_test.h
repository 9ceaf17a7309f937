// A fixture for descriptor sets that change after they are bound.
#pragma once

#include <algorithm>
#include <bit>

#include "tests/system/icd/harness/device_test.h"

namespace genvk::icd {

inline constexpr VkDescriptorBindingFlags kAfterBind = VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT;
inline constexpr VkDescriptorBindingFlags kPartial = VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT;
inline constexpr VkDescriptorBindingFlags kWhilePending =
    VK_DESCRIPTOR_BINDING_UPDATE_UNUSED_WHILE_PENDING_BIT;
inline constexpr VkDescriptorBindingFlags kVariable =
    VK_DESCRIPTOR_BINDING_VARIABLE_DESCRIPTOR_COUNT_BIT;
inline constexpr VkDescriptorType kStorage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;

struct LateBinding {
  VkDescriptorType type = kStorage;
  uint32_t count = 1;
  VkDescriptorBindingFlags flags = kAfterBind | kPartial;
};

/// Set 0 is an ordinary one, whose binding 0 is the output `o`. Set 1 is the one under test.
class Bindless : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (features12.descriptorIndexing == VK_FALSE) GTEST_SKIP() << "no descriptor indexing";
  }

  void lay_out(const std::vector<LateBinding>& bindings, const std::vector<Binding>& plain = {{}}) {
    std::vector<VkDescriptorSetLayoutBinding> list;
    std::vector<VkDescriptorBindingFlags> flags;
    VkDescriptorSetLayoutCreateFlags layout_flags = 0;
    for (const LateBinding& binding : bindings) {
      list.push_back({static_cast<uint32_t>(list.size()), binding.type, binding.count,
                      VK_SHADER_STAGE_COMPUTE_BIT});
      flags.push_back(binding.flags);
      sizes_.push_back({binding.type, binding.count});
      if ((binding.flags & kAfterBind) != 0) {
        layout_flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT;
      }
    }
    const VkDescriptorSetLayoutBindingFlagsCreateInfo chained{
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO, nullptr,
        static_cast<uint32_t>(flags.size()), flags.data()};
    late_layout_ = make(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
                        {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, &chained,
                         layout_flags, chained.bindingCount, list.data()});
    layout.set = make_layout(plain).set;
    const VkDescriptorSetLayout sets[] = {layout.set, late_layout_};
    layout.pipeline = make(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                           {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                            .setLayoutCount = 2,
                            .pSetLayouts = sets});
  }

  VkDescriptorPool make_pool() {
    const VkDescriptorPoolInlineUniformBlockCreateInfo blocks{
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_INLINE_UNIFORM_BLOCK_CREATE_INFO, nullptr, 2};
    return make(vkCreateDescriptorPool, vkDestroyDescriptorPool,
                {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, &blocks,
                 VK_DESCRIPTOR_POOL_CREATE_UPDATE_AFTER_BIND_BIT, 1,
                 static_cast<uint32_t>(sizes_.size()), sizes_.data()});
  }

  VkResult allocate(VkDescriptorPool pool, uint32_t variable_count, VkDescriptorSet& set) {
    const VkDescriptorSetVariableDescriptorCountAllocateInfo counts{
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_VARIABLE_DESCRIPTOR_COUNT_ALLOCATE_INFO, nullptr, 1,
        &variable_count};
    const VkDescriptorSetAllocateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, &counts,
                                           pool, 1, &late_layout_};
    return vkAllocateDescriptorSets(device, &info, &set);
  }

  VkDescriptorSet make_late_set(uint32_t variable_count = 0) {
    VkDescriptorSet set = VK_NULL_HANDLE;
    check(allocate(make_pool(), variable_count, set));
    return set;
  }

  VkPipeline compile(const std::string& glsl) {
    return make_pipeline(pipeline_info(layout, R"(
      #extension GL_EXT_nonuniform_qualifier : require
      #extension GL_EXT_samplerless_texture_functions : require
      #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
      #extension GL_EXT_shader_atomic_int64 : require
      #define i gl_LocalInvocationIndex
      layout(binding = 0) buffer Output { uint o[]; };
      )" + glsl));
  }

  void dispatch(VkPipeline pipeline, VkDescriptorSet plain, VkDescriptorSet late) {
    const VkDescriptorSet sets[] = {plain, late};
    bind(pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout.pipeline, 0, 2, sets,
                            0, nullptr);
    vkCmdDispatch(commands, 1, 1, 1);
  }

  TestBuffer dispatch(VkPipeline pipeline, VkDescriptorSet late, const Words& output) {
    const TestBuffer out = make_buffer(output);
    dispatch(pipeline, make_set(layout, {out}), late);
    return out;
  }

  void put(VkDescriptorSet set, uint32_t binding, uint32_t element, VkDescriptorBufferInfo buffer,
           VkDescriptorType type = kStorage) {
    write(set, binding,
          {.dstArrayElement = element, .descriptorType = type, .pBufferInfo = &buffer});
  }

  void put(VkDescriptorSet set, uint32_t binding, uint32_t element, VkDescriptorType type,
           VkImageView view, VkSampler sampler = VK_NULL_HANDLE) {
    const VkDescriptorImageInfo image{sampler, view, VK_IMAGE_LAYOUT_GENERAL};
    write(set, binding, {.dstArrayElement = element, .descriptorType = type, .pImageInfo = &image});
  }

  struct Row {
    VkImageView view;
    uint32_t* texels;
  };

  /// A linear image of one row of dword texels.
  Row make_row(VkFormat format, const Words& texels) {
    VkImage image = make(vkCreateImage, vkDestroyImage,
                         {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                          .imageType = VK_IMAGE_TYPE_2D,
                          .format = format,
                          .extent = {static_cast<uint32_t>(texels.size()), 1, 1},
                          .mipLevels = 1,
                          .arrayLayers = 1,
                          .samples = VK_SAMPLE_COUNT_1_BIT,
                          .tiling = VK_IMAGE_TILING_LINEAR,
                          .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT,
                          .initialLayout = VK_IMAGE_LAYOUT_PREINITIALIZED});
    VkMemoryRequirements requirements;
    vkGetImageMemoryRequirements(device, image, &requirements);
    VkDeviceMemory memory = make_memory(requirements);
    check(vkBindImageMemory(device, image, memory, 0));
    void* data = nullptr;
    check(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &data));
    std::ranges::copy(texels, static_cast<uint32_t*>(data));
    constexpr VkImageSubresourceRange kAll{VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
    const VkImageMemoryBarrier transition{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                          .oldLayout = VK_IMAGE_LAYOUT_PREINITIALIZED,
                                          .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                          .image = image,
                                          .subresourceRange = kAll};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_HOST_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         0, 0, nullptr, 0, nullptr, 1, &transition);
    return {make(vkCreateImageView, vkDestroyImageView,
                 {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                  .image = image,
                  .viewType = VK_IMAGE_VIEW_TYPE_2D,
                  .format = format,
                  .subresourceRange = kAll}),
            static_cast<uint32_t*>(data)};
  }

  VkImageView make_floats(float first, float second) {
    return make_row(VK_FORMAT_R32_SFLOAT,
                    {std::bit_cast<uint32_t>(first), std::bit_cast<uint32_t>(second)})
        .view;
  }

  /// Past the end of a row of two, the four give its first texel, its second, 1 and 0.
  std::vector<VkSampler> make_samplers() {
    const auto make_one = [&](VkSamplerAddressMode mode, VkBorderColor border = {}) {
      return make(vkCreateSampler, vkDestroySampler,
                  {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                   .addressModeU = mode,
                   .borderColor = border});
    };
    return {make_one(VK_SAMPLER_ADDRESS_MODE_REPEAT),
            make_one(VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE),
            make_one(VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER, VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE),
            make_one(VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER, VK_BORDER_COLOR_FLOAT_OPAQUE_BLACK)};
  }

  void submit_and_wait() {
    submit();
    check(vkQueueWaitIdle(queue));
  }

  TestLayout layout;

 private:
  VkDescriptorSetLayout late_layout_ = VK_NULL_HANDLE;
  std::vector<VkDescriptorPoolSize> sizes_;
};

}  // namespace genvk::icd
