#include <cstring>

#include "layers/capture/objects.h"

namespace genvk::layers {
namespace {

/// The types of Vulkan 1.0 that a script can hold.
bool is_followed(VkDescriptorType type) {
  return type <= VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC;
}

/// The size and the place of the one member that the type uses.
std::span<std::byte> payload_of(DescriptorState& descriptor, VkDescriptorType type) {
  if (type <= VK_DESCRIPTOR_TYPE_STORAGE_IMAGE)
    return std::as_writable_bytes(std::span(&descriptor.image, 1));
  if (type <= VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER)
    return std::as_writable_bytes(std::span(&descriptor.texels, 1));
  return std::as_writable_bytes(std::span(&descriptor.buffer, 1));
}

void write_entry(SetState& set, const VkDescriptorUpdateTemplateEntry& entry, const void* data) {
  if (!is_followed(entry.descriptorType)) return;
  for (uint32_t i = 0; i < entry.descriptorCount; ++i) {
    DescriptorState* descriptor = set.element(entry.dstBinding, entry.dstArrayElement + i);
    if (!descriptor) return;
    const std::span<std::byte> payload = payload_of(*descriptor, entry.descriptorType);
    if (data) {  // An immutable sampler needs none.
      std::memcpy(payload.data(), static_cast<const char*>(data) + entry.offset + i * entry.stride,
                  payload.size());
    }
    descriptor->is_written = true;
  }
}

}  // namespace

SetState empty_set(const VkDescriptorSetLayoutCreateInfo& layout) {
  SetState set;
  set.changes_after_bind =
      (layout.flags & VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT) != 0;
  for (const VkDescriptorSetLayoutBinding& given :
       std::span(layout.pBindings, layout.bindingCount)) {
    BindingState& binding = set.bindings[given.binding];
    binding = {.type = given.descriptorType, .count = given.descriptorCount};
    if (binding.type > VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER || !given.pImmutableSamplers)
      continue;
    binding.immutable_samplers.assign(given.pImmutableSamplers,
                                      given.pImmutableSamplers + binding.count);
    if (binding.type == VK_DESCRIPTOR_TYPE_SAMPLER)
      binding.elements.resize(binding.count, {.is_written = true});
  }
  return set;
}

DescriptorState* SetState::element(uint32_t binding, uint32_t index) {
  for (auto each = bindings.find(binding); each != bindings.end(); ++each) {
    BindingState& state = each->second;
    if (index < state.count) {
      if (index >= state.elements.size()) state.elements.resize(index + 1);
      return &state.elements[index];
    }
    index -= state.count;
  }
  return nullptr;
}

void SetState::write(const VkWriteDescriptorSet& write) {
  const VkDescriptorType type = write.descriptorType;
  const void* data = write.pBufferInfo;
  if (type <= VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER) data = write.pTexelBufferView;
  if (type <= VK_DESCRIPTOR_TYPE_STORAGE_IMAGE) data = write.pImageInfo;
  DescriptorState any;
  write_entry(*this,
              {write.dstBinding, write.dstArrayElement, write.descriptorCount, type, 0,
               payload_of(any, type).size()},
              data);
}

void SetState::write(const std::vector<VkDescriptorUpdateTemplateEntry>& entries,
                     const void* data) {
  for (const VkDescriptorUpdateTemplateEntry& entry : entries) write_entry(*this, entry, data);
}

void SetState::copy_from(SetState& source, const VkCopyDescriptorSet& copy) {
  for (uint32_t i = 0; i < copy.descriptorCount; ++i) {
    const DescriptorState* from = source.element(copy.srcBinding, copy.srcArrayElement + i);
    const DescriptorState value = from ? *from : DescriptorState{};
    if (DescriptorState* to = element(copy.dstBinding, copy.dstArrayElement + i)) *to = value;
  }
}

std::span<const uint32_t> SetState::apply_dynamic_offsets(std::span<const uint32_t> offsets) {
  for (auto& [number, binding] : bindings) {
    if (binding.type != VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC &&
        binding.type != VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC) {
      continue;
    }
    for (uint32_t i = 0; i < binding.count && !offsets.empty(); ++i) {
      element(number, i)->buffer.offset += offsets.front();
      offsets = offsets.subspan(1);
    }
  }
  return offsets;
}

}  // namespace genvk::layers
