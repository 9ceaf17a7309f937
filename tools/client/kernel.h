// The Vulkan objects for one of a script's pipelines: its layout, the compute pipeline, and
// descriptor sets that are written once.
#pragma once

#include <array>
#include <vector>

#include "amber/model/script.h"
#include "tools/client/device.h"
#include "tools/client/resource.h"

namespace genvk::tools {

/// The device's objects for a script's buffers and samplers, in the script's order.
struct Bindables {
  std::vector<Resource> resources;
  std::vector<VkSampler> samplers;
};

class Kernel {
 public:
  /// A `subgroup_size` of 0 leaves the size to the driver. Throws Unsupported if the pipeline
  /// exceeds a limit of the device. The first three arguments must outlive the kernel.
  Kernel(Device& device, const amber::Pipeline& pipeline, const Bindables& bindables,
         const std::string& name, uint32_t subgroup_size);

  /// Binds the pipeline and its sets, pushes the constants' current contents, and dispatches.
  /// `iteration` is added to the first dword that is pushed.
  void record_dispatch(VkCommandBuffer commands, const std::array<uint32_t, 3>& groups,
                       uint32_t iteration = 0) const;

 private:
  void create_layout();
  void create_pipeline(const std::string& name, uint32_t subgroup_size);
  void allocate_sets();
  void write_descriptor(const amber::Binding& binding, uint32_t element);

  Device& device_;
  const amber::Pipeline& source_;
  const Bindables& bindables_;
  uint32_t push_bytes_ = 0;  ///< The push constants' size, rounded up to a multiple of 4.
  std::vector<VkDescriptorSetLayout> set_layouts_;
  std::vector<VkDescriptorSet> sets_;
  std::vector<uint32_t> dynamic_offsets_;
  VkPipelineLayout layout_ = VK_NULL_HANDLE;
  VkPipeline pipeline_ = VK_NULL_HANDLE;
};

/// Throws Unsupported if `value` exceeds `limit`, the device's limit that Vulkan calls
/// `limit_name`.
void require_within(uint64_t value, uint64_t limit, std::string_view limit_name);

}  // namespace genvk::tools
