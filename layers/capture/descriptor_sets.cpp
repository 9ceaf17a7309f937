// Applies descriptor writes, templates, copies and dynamic offsets to the shadow of a descriptor
// set.
#include <cstring>

#include "amber/model/descriptor_kinds.h"
#include "layers/capture/objects.h"

namespace genvk::layers {
namespace {

/// Whether a script can bind this type. Descriptors of any other type are left unwritten.
bool is_tracked(VkDescriptorType type) { return type < std::size(amber::kDescriptorKinds); }

/// Returns the bytes of the one member of `descriptor` that this type uses.
std::span<std::byte> payload_of(DescriptorState& descriptor, VkDescriptorType type) {
  const amber::DescriptorKind& kind = amber::kind_of(type);
  if (!kind.buffer_usage) return std::as_writable_bytes(std::span(&descriptor.image, 1));
  if (kind.is_texel_buffer()) return std::as_writable_bytes(std::span(&descriptor.texels, 1));
  return std::as_writable_bytes(std::span(&descriptor.buffer, 1));
}

/// Applies one entry of an update template. A plain write is converted to such an entry.
void write_entry(SetState& set, const VkDescriptorUpdateTemplateEntry& entry, const void* data) {
  if (!is_tracked(entry.descriptorType)) return;
  for (uint32_t i = 0; i < entry.descriptorCount; ++i) {
    DescriptorState* descriptor = set.element(entry.dstBinding, entry.dstArrayElement + i);
    if (!descriptor) return;
    const std::span<std::byte> payload = payload_of(*descriptor, entry.descriptorType);
    if (data) {  // The write of an immutable sampler may come with no data.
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
    if (!is_tracked(binding.type) || !given.pImmutableSamplers) continue;
    if (!amber::kind_of(binding.type).has_sampler()) continue;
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
  if (!is_tracked(type)) return;
  const void* data = write.pImageInfo;
  if (amber::kind_of(type).buffer_usage) data = write.pBufferInfo;
  if (amber::kind_of(type).is_texel_buffer()) data = write.pTexelBufferView;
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
    if (!is_tracked(binding.type) || !amber::kind_of(binding.type).is_dynamic()) continue;
    for (uint32_t i = 0; i < binding.count && !offsets.empty(); ++i) {
      element(number, i)->buffer.offset += offsets.front();
      offsets = offsets.subspan(1);
    }
  }
  return offsets;
}

}  // namespace genvk::layers
