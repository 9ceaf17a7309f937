// Descriptor sets are host data. A dispatch copies what its kernel uses into GPU memory.
#pragma once

#include <span>

#include "icd/descriptor_layout.h"

namespace genvk::icd {

class DescriptorSet : public Object {
 public:
  DescriptorSet(const GpuResources& resources, std::shared_ptr<const SetLayout> layout);

  const SetLayout& layout() const { return *layout_; }
  const Descriptor& operator[](uint32_t index) const { return descriptors_[index]; }

  void write(const VkWriteDescriptorSet& write);
  void write(const DescriptorUpdateTemplate& update, const void* data);
  void copy(const VkCopyDescriptorSet& copy);

 private:
  void write(const VkDescriptorUpdateTemplateEntry& entry, const void* data);
  Descriptor describe(VkDescriptorType type, const std::byte* info) const;

  const GpuResources& resources_;
  std::shared_ptr<const SetLayout> layout_;
  std::vector<Descriptor> descriptors_;
  std::vector<std::byte> inline_bytes_;
};

class DescriptorUpdateTemplate : public Object {
 public:
  explicit DescriptorUpdateTemplate(const VkDescriptorUpdateTemplateCreateInfo& info)
      : entries_(info.pDescriptorUpdateEntries,
                 info.pDescriptorUpdateEntries + info.descriptorUpdateEntryCount) {}
  std::span<const VkDescriptorUpdateTemplateEntry> entries() const { return entries_; }

 private:
  std::vector<VkDescriptorUpdateTemplateEntry> entries_;
};

/// What the surface of a buffer descriptor of this type is rounded up to.
constexpr uint32_t granule_of(VkDescriptorType type) {
  const bool is_uniform = type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER ||
                          type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC;
  return is_uniform ? kUniformBlockBytes : sizeof(uint32_t);
}

}  // namespace genvk::icd
