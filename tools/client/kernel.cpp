// Creates a pipeline's Vulkan objects, and checks its bindings against the device's limits.
#include "tools/client/kernel.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "amber/model/descriptor_kinds.h"

namespace genvk::tools {
namespace {

void check_buffer_limits(const VkPhysicalDeviceLimits& limits, const amber::DescriptorKind& kind,
                         const amber::Descriptor& descriptor) {
  VkDeviceSize alignment = limits.minTexelBufferOffsetAlignment;
  if (kind.buffer_usage == VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT) {
    alignment = limits.minUniformBufferOffsetAlignment;
    require_within(descriptor.range, limits.maxUniformBufferRange, "maxUniformBufferRange");
  } else if (kind.buffer_usage == VK_BUFFER_USAGE_STORAGE_BUFFER_BIT) {
    alignment = limits.minStorageBufferOffsetAlignment;
    require_within(descriptor.range, limits.maxStorageBufferRange, "maxStorageBufferRange");
  }
  if ((descriptor.offset | descriptor.dynamic_offset) % alignment != 0) {
    throw Unsupported(
        fmt::format("the device needs {} offsets to be multiples of {}", kind.name, alignment));
  }
}

VkPipelineShaderStageCreateFlags stage_flags(const amber::SubgroupControl& control) {
  VkPipelineShaderStageCreateFlags flags = 0;
  if (control.fully_populated) flags |= VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  if (control.varying_size) {
    flags |= VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT;
  }
  return flags;
}

}  // namespace

void require_within(uint64_t value, uint64_t limit, std::string_view limit_name) {
  if (value <= limit) return;
  throw Unsupported(
      fmt::format("it needs a {} of {}, and the device's is {}", limit_name, value, limit));
}

Kernel::Kernel(Device& device, const amber::Pipeline& pipeline, const Bindables& bindables,
               const std::string& name, uint32_t subgroup_size)
    : device_(device), source_(pipeline), bindables_(bindables) {
  create_layout();
  create_pipeline(name, subgroup_size);
  if (pipeline.bindings.empty()) return;
  allocate_sets();
  for (const amber::Binding& binding : pipeline.bindings) {
    for (uint32_t i = 0; i < binding.descriptors.size(); ++i) write_descriptor(binding, i);
  }
}

void Kernel::create_layout() {
  const uint64_t set_count = source_.bindings.empty() ? 0 : source_.bindings.back().set + 1ULL;
  require_within(set_count, device_.limits().maxBoundDescriptorSets, "maxBoundDescriptorSets");
  std::vector<std::vector<VkDescriptorSetLayoutBinding>> sets(set_count);
  for (const amber::Binding& binding : source_.bindings) {
    sets[binding.set].push_back({binding.binding, binding.type,
                                 static_cast<uint32_t>(binding.descriptors.size()),
                                 VK_SHADER_STAGE_COMPUTE_BIT});
  }
  for (const auto& bindings : sets) {
    const VkDescriptorSetLayoutCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = static_cast<uint32_t>(bindings.size()),
        .pBindings = bindings.data()};
    set_layouts_.push_back(device_.create(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
                                          info, "a descriptor set layout"));
  }

  if (source_.push_constants) {
    push_bytes_ = (bindables_.resources[*source_.push_constants].contents().size() + 3) & ~3U;
    require_within(push_bytes_, device_.limits().maxPushConstantsSize, "maxPushConstantsSize");
  }
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, push_bytes_};
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .setLayoutCount = static_cast<uint32_t>(set_count),
                                        .pSetLayouts = set_layouts_.data(),
                                        .pushConstantRangeCount = push_bytes_ != 0 ? 1U : 0U,
                                        .pPushConstantRanges = &range};
  layout_ =
      device_.create(vkCreatePipelineLayout, vkDestroyPipelineLayout, info, "a pipeline layout");
}

void Kernel::create_pipeline(const std::string& name, uint32_t subgroup_size) {
  std::vector<VkSpecializationMapEntry> entries;
  std::vector<uint64_t> values;
  for (const auto& [id, size, bits] : source_.specializations) {
    entries.push_back({id, static_cast<uint32_t>(values.size() * sizeof(bits)), size});
    values.push_back(bits);
  }
  const VkSpecializationInfo specialization{static_cast<uint32_t>(entries.size()), entries.data(),
                                            values.size() * sizeof(uint64_t), values.data()};
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo required_size{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = subgroup_size};
  pipeline_ =
      device_.create_pipeline(source_.module, layout_, name,
                              {.pNext = subgroup_size != 0 ? &required_size : nullptr,
                               .flags = stage_flags(source_.subgroup),
                               .pName = source_.entry_point.c_str(),
                               .pSpecializationInfo = entries.empty() ? nullptr : &specialization});
}

void Kernel::allocate_sets() {
  std::vector<VkDescriptorPoolSize> sizes;
  for (const amber::Binding& binding : source_.bindings) {
    sizes.push_back({binding.type, static_cast<uint32_t>(binding.descriptors.size())});
  }
  const VkDescriptorPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                        .maxSets = static_cast<uint32_t>(set_layouts_.size()),
                                        .poolSizeCount = static_cast<uint32_t>(sizes.size()),
                                        .pPoolSizes = sizes.data()};
  const VkDescriptorSetAllocateInfo info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
      .descriptorPool = device_.create(vkCreateDescriptorPool, vkDestroyDescriptorPool, pool,
                                       "a descriptor pool"),
      .descriptorSetCount = pool.maxSets,
      .pSetLayouts = set_layouts_.data()};
  sets_.resize(set_layouts_.size());
  check(vkAllocateDescriptorSets(device_.handle(), &info, sets_.data()),
        "vkAllocateDescriptorSets");
}

void Kernel::write_descriptor(const amber::Binding& binding, uint32_t element) {
  const amber::DescriptorKind& kind = amber::kind_of(binding.type);
  const amber::Descriptor& descriptor = binding.descriptors[element];
  VkDescriptorImageInfo image{.imageLayout = VK_IMAGE_LAYOUT_GENERAL};
  VkDescriptorBufferInfo buffer{};
  VkBufferView texels = VK_NULL_HANDLE;
  if (kind.has_sampler()) image.sampler = bindables_.samplers[descriptor.sampler];
  if (kind.image_usage) {
    image.imageView =
        bindables_.resources[descriptor.buffer].image_view(binding.base_mip_level, binding.swizzle);
  }
  if (kind.buffer_usage) {
    check_buffer_limits(device_.limits(), kind, descriptor);
    const Resource& resource = bindables_.resources[descriptor.buffer];
    buffer = {resource.buffer(), descriptor.offset, descriptor.range};
    if (kind.is_texel_buffer()) texels = resource.texel_view(descriptor.offset, descriptor.range);
  }
  if (kind.is_dynamic()) dynamic_offsets_.push_back(descriptor.dynamic_offset);

  const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .dstSet = sets_[binding.set],
                                   .dstBinding = binding.binding,
                                   .dstArrayElement = element,
                                   .descriptorCount = 1,
                                   .descriptorType = binding.type,
                                   .pImageInfo = &image,
                                   .pBufferInfo = &buffer,
                                   .pTexelBufferView = &texels};
  vkUpdateDescriptorSets(device_.handle(), 1, &write, 0, nullptr);
}

void Kernel::record_dispatch(VkCommandBuffer commands, const std::array<uint32_t, 3>& groups,
                             uint32_t iteration) const {
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_);
  if (!sets_.empty()) {
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_, 0, sets_.size(),
                            sets_.data(), dynamic_offsets_.size(), dynamic_offsets_.data());
  }
  if (push_bytes_ != 0) {
    const std::span<uint8_t> contents = bindables_.resources[*source_.push_constants].contents();
    std::vector<uint32_t> padded(push_bytes_ / sizeof(uint32_t));
    std::memcpy(padded.data(), contents.data(), contents.size());
    padded[0] += iteration;
    vkCmdPushConstants(commands, layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0, push_bytes_,
                       padded.data());
  }
  vkCmdDispatch(commands, groups[0], groups[1], groups[2]);
}

}  // namespace genvk::tools
