// A script's pipeline on the device, with its descriptor sets written.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "tools/client/device.h"
#include "tools/client/resource.h"
#include "tools/script/script.h"

namespace genvk::tools {

/// The device's objects for a script's buffers and samplers, in the script's order.
struct Bindables {
  std::vector<Resource> resources;
  std::vector<VkSampler> samplers;
};

class Kernel {
 public:
  /// A `subgroup_size` of 0 requires none. Throws Unsupported if a limit of the device is passed.
  Kernel(Device& device, const Pipeline& pipeline, const Bindables& bindables,
         const std::string& name, uint32_t subgroup_size);

  void record_dispatch(VkCommandBuffer commands, const std::array<uint32_t, 3>& groups) const;

 private:
  void create_layout();
  void create_pipeline(const std::string& name, uint32_t subgroup_size);
  void allocate_sets();
  void write_descriptor(const Binding& binding, uint32_t element);

  Device& device_;
  const Pipeline& source_;
  const Bindables& bindables_;
  uint32_t push_bytes_ = 0;
  std::vector<VkDescriptorSetLayout> set_layouts_;
  std::vector<VkDescriptorSet> sets_;
  std::vector<uint32_t> dynamic_offsets_;
  VkPipelineLayout layout_ = VK_NULL_HANDLE;
  VkPipeline pipeline_ = VK_NULL_HANDLE;
};

/// Throws Unsupported if `value` is above the device's limit of that name.
void require_within(uint64_t value, uint64_t limit, std::string_view limit_name);

}  // namespace genvk::tools
