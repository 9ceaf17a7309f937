#include "icd/descriptor_layout.h"

#include <algorithm>

#include "icd/api/structures.h"
#include "icd/device.h"
#include "icd/limits.h"
#include "icd/sampler.h"

namespace genvk::icd {
namespace {

BindingLayout read_binding(const VkDescriptorSetLayoutCreateInfo& info, uint32_t index) {
  const VkDescriptorSetLayoutBinding& given = info.pBindings[index];
  BindingLayout binding{given.binding, given.descriptorType, given.descriptorCount};
  const auto* flags = find_in_chain<VkDescriptorSetLayoutBindingFlagsCreateInfo>(info);
  binding.has_variable_count =
      flags != nullptr && flags->bindingCount != 0 &&
      (flags->pBindingFlags[index] & VK_DESCRIPTOR_BINDING_VARIABLE_DESCRIPTOR_COUNT_BIT) != 0;
  // For other types the pointer may hold anything, and in real programs it does.
  const bool has_samplers = given.descriptorType == VK_DESCRIPTOR_TYPE_SAMPLER ||
                            given.descriptorType == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
  if (has_samplers && given.pImmutableSamplers != nullptr) {
    for (VkSampler sampler : std::span(given.pImmutableSamplers, given.descriptorCount)) {
      binding.immutable_samplers.push_back(from_handle(sampler)->state());
    }
  }
  return binding;
}

}  // namespace

SetLayout::SetLayout(const VkDescriptorSetLayoutCreateInfo& info) {
  for (uint32_t i = 0; i < info.bindingCount; ++i) bindings.push_back(read_binding(info, i));
  std::ranges::sort(bindings, {}, &BindingLayout::binding);
  for (BindingLayout& binding : bindings) {
    binding.first = descriptors;
    binding.first_dynamic = dynamic_offsets;
    binding.first_inline_byte = inline_bytes;
    descriptors += binding.is_inline() ? 1 : binding.count;
    if (binding.is_dynamic()) dynamic_offsets += binding.count;
    if (binding.is_inline()) inline_bytes += binding.count;
  }
}

const BindingLayout* SetLayout::find(uint32_t binding) const {
  // Most sets number their bindings from 0 without gaps.
  if (binding < bindings.size() && bindings[binding].binding == binding) return &bindings[binding];
  const auto found = std::ranges::lower_bound(bindings, binding, {}, &BindingLayout::binding);
  return found != bindings.end() && found->binding == binding ? &*found : nullptr;
}

PipelineLayout::PipelineLayout(const VkPipelineLayoutCreateInfo& info) {
  for (VkDescriptorSetLayout set : std::span(info.pSetLayouts, info.setLayoutCount)) {
    sets_.push_back(from_handle(set)->layout());
  }
}

VkResult api::CreateDescriptorSetLayout(VkDevice device,
                                        const VkDescriptorSetLayoutCreateInfo* info,
                                        const VkAllocationCallbacks* callbacks,
                                        VkDescriptorSetLayout* layout) {
  return create_object(device, callbacks, layout, *info);
}

void api::DestroyDescriptorSetLayout(VkDevice device, VkDescriptorSetLayout layout,
                                     const VkAllocationCallbacks* callbacks) {
  destroy_object(device, layout, callbacks);
}

void api::GetDescriptorSetLayoutSupport(VkDevice /*device*/,
                                        const VkDescriptorSetLayoutCreateInfo* info,
                                        VkDescriptorSetLayoutSupport* support) {
  uint64_t total = 0;
  const BindingLayout* variable = nullptr;
  const SetLayout layout(*info);
  for (const BindingLayout& binding : layout.bindings) {
    total += binding.is_inline() ? 1 : binding.count;
    if (binding.has_variable_count) variable = &binding;
  }
  support->supported = total <= kMaxSetDescriptors;
  if (auto* most = find_in_chain<VkDescriptorSetVariableDescriptorCountLayoutSupport>(*support)) {
    most->maxVariableDescriptorCount = 0;
    if (variable != nullptr && support->supported == VK_TRUE) {
      most->maxVariableDescriptorCount =
          variable->is_inline() ? kMaxInlineUniformBytes : kMaxSetDescriptors - variable->first;
    }
  }
}

VkResult api::CreatePipelineLayout(VkDevice device, const VkPipelineLayoutCreateInfo* info,
                                   const VkAllocationCallbacks* callbacks,
                                   VkPipelineLayout* layout) {
  return create_object(device, callbacks, layout, *info);
}

void api::DestroyPipelineLayout(VkDevice device, VkPipelineLayout layout,
                                const VkAllocationCallbacks* callbacks) {
  destroy_object(device, layout, callbacks);
}

}  // namespace genvk::icd
