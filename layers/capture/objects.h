// The capture layer's shadow copies of a program's Vulkan objects: enough to find, at a dispatch,
// every buffer, image and sampler that the shader can use.
#pragma once

#include <map>
#include <stdexcept>
#include <unordered_map>
#include <vector>

#include "amber/model/script.h"
#include "layers/common/device.h"

namespace genvk::layers {

/// Thrown with the reason when a dispatch cannot be written as a script.
struct NotReplayable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct BufferState {
  VkDeviceSize size = 0;
  VkDeviceMemory memory = VK_NULL_HANDLE;  ///< Null for a sparse buffer.
  VkDeviceSize memory_offset = 0;
};

/// One array element of a binding. The binding's type says which members apply.
struct DescriptorState {
  VkDescriptorBufferInfo buffer{};
  VkDescriptorImageInfo image{};
  VkBufferView texels = VK_NULL_HANDLE;
  bool is_written = false;
};

struct BindingState {
  VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  uint32_t count = 0;  ///< The array's length in the layout.
  std::vector<VkSampler> immutable_samplers;
  std::vector<DescriptorState> elements;  ///< Ends with the last element that was written.
};

/// The contents of a descriptor set. With nothing written, it also serves as the set's layout.
struct SetState {
  std::map<uint32_t, BindingState> bindings;
  bool changes_after_bind = false;  ///< Whether the layout allows update-after-bind.

  /// Returns an element of a binding. An index past the array's end continues into the following
  /// bindings, as Vulkan's descriptor updates do. Returns null past the last binding.
  DescriptorState* element(uint32_t binding, uint32_t index);
  void write(const VkWriteDescriptorSet& write);
  void write(const std::vector<VkDescriptorUpdateTemplateEntry>& entries, const void* data);
  void copy_from(SetState& source, const VkCopyDescriptorSet& copy);
  /// Adds the leading offsets to this set's dynamic buffers, and returns the rest, for later sets.
  std::span<const uint32_t> apply_dynamic_offsets(std::span<const uint32_t> offsets);
};

/// Returns a set with this layout, in which only immutable samplers count as written.
SetState empty_set(const VkDescriptorSetLayoutCreateInfo& layout);

struct PipelineLayoutState {
  std::vector<SetState> sets;
  uint32_t push_constant_bytes = 0;
};

/// A descriptor update template.
struct TemplateState {
  std::vector<VkDescriptorUpdateTemplateEntry> entries;
  VkPipelineBindPoint bind_point = VK_PIPELINE_BIND_POINT_COMPUTE;
};

/// The state of each object, by handle. A destroyed object's entry stays until the handle is
/// reused, which is harmless because a valid program never dispatches with a destroyed object.
struct Objects {
  std::unordered_map<VkBuffer, BufferState> buffers;
  std::unordered_map<VkBufferView, VkBufferViewCreateInfo> buffer_views;
  std::unordered_map<VkImage, VkImageCreateInfo> images;
  std::unordered_map<VkImageView, VkImageViewCreateInfo> image_views;
  std::unordered_map<VkSampler, VkSamplerCreateInfo> samplers;
  std::unordered_map<VkShaderModule, amber::Spirv> modules;
  std::unordered_map<VkDescriptorSetLayout, SetState> set_layouts;
  std::unordered_map<VkDescriptorSet, SetState> sets;
  std::unordered_map<VkPipelineLayout, PipelineLayoutState> pipeline_layouts;
  std::unordered_map<VkDescriptorUpdateTemplate, TemplateState> templates;
};

struct CapturedKernel : Kernel {
  amber::Pipeline pipeline;  ///< The module and its specialization, with no bindings.
  uint32_t push_constant_bytes = 0;
  /// Whether the program itself required a subgroup size. A capture may require one even if not.
  bool program_requires_size = false;
  std::string reflection_error;  ///< Why the module could not be read, or empty.
  bool was_chosen = false;       ///< Whether one of its dispatches was chosen for capture.
};

/// The descriptor sets, by number, and the push constants that a command buffer has for compute.
struct BoundState {
  std::map<uint32_t, SetState> sets;
  std::vector<uint8_t> push_constants;
};

}  // namespace genvk::layers
