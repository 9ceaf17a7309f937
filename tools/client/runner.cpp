// Runs a script on Vulkan. Each RUN, or UNORDERED block, is submitted and waited
// for on its own, so COPY and EXPECT work directly on mapped memory.
#include "tools/client/runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "amber/model/descriptor_kinds.h"
#include "tools/client/interpreter.h"
#include "tools/client/kernel.h"

namespace genvk::tools {
namespace {

using namespace amber;

/// Returns the subgroup size to require, or 0 for none. Throws Unsupported if the device lacks it.
uint32_t choose_subgroup_size(const SubgroupControl& control, const RunOptions& options,
                              const Features& features) {
  using Size = SubgroupControl::Size;
  const auto& sizes = features.subgroup_sizes();
  if (control.size == Size::Smallest) return sizes.minSubgroupSize;
  if (control.size == Size::Largest) return sizes.maxSubgroupSize;
  uint32_t size = control.exact_size;
  if (control.size == Size::Any && !control.varying_size) size = options.subgroup_size;

  const bool can_choose = (sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
  if (size == 0 || (!can_choose && size == features.subgroups().subgroupSize)) return 0;
  if (!can_choose || size < sizes.minSubgroupSize || size > sizes.maxSubgroupSize) {
    throw Unsupported(fmt::format("the device lacks subgroups of {}", size));
  }
  return size;
}

bool uses_mirror_clamp(const Sampler& sampler) {
  const VkSamplerCreateInfo& info = sampler.info;
  return std::ranges::count(std::array{info.addressModeU, info.addressModeV, info.addressModeW},
                            VK_SAMPLER_ADDRESS_MODE_MIRROR_CLAMP_TO_EDGE) != 0;
}

/// Collects all that the script needs of the device, whether it says so or its shaders imply it.
Features features_for(const PhysicalDevice& physical, const Script& script,
                      const RunOptions& options) {
  Features features(physical);
  for (const std::string& name : script.requirements) features.require(name);
  for (const std::string& name : options.requirements) features.require(name);
  for (const Pipeline& pipeline : script.pipelines) {
    features.require_for(pipeline.interface);
    if (pipeline.subgroup.fully_populated) features.require("computeFullSubgroups");
    if (pipeline.subgroup.varying_size ||
        choose_subgroup_size(pipeline.subgroup, options, features) != 0) {
      features.require("subgroupSizeControl");
    }
  }
  for (const Buffer& buffer : script.buffers) {
    if (!buffer.address_of) continue;
    features.require("VK_VERSION_1_2");
    features.require("bufferDeviceAddress");
  }
  if (std::ranges::any_of(script.samplers, uses_mirror_clamp)) {
    features.require(features.request("VK_VERSION_1_2") ? "samplerMirrorClampToEdge"
                                                        : "VK_KHR_sampler_mirror_clamp_to_edge");
  }
  return features;
}

std::vector<ResourceUsage> usages_of(const Script& script) {
  std::vector<ResourceUsage> usages(script.buffers.size());
  for (const Pipeline& pipeline : script.pipelines) {
    for (const Binding& binding : pipeline.bindings) {
      const DescriptorKind& kind = kind_of(binding.type);
      if (binding.type == VK_DESCRIPTOR_TYPE_SAMPLER) continue;
      for (const Descriptor& descriptor : binding.descriptors) {
        ResourceUsage& usage = usages[descriptor.buffer];
        usage.buffer |= kind.buffer_usage;
        usage.image |= kind.image_usage;
        (kind.image_usage ? usage.image_features : usage.buffer_features) |= kind.format_feature;
      }
    }
  }
  for (const Buffer& buffer : script.buffers) {
    if (buffer.address_of)
      usages[*buffer.address_of].buffer |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  }
  return usages;
}

/// Returns the indices of the buffers that a pipeline binds as images with any of these usages.
std::set<size_t> images_of(const Pipeline& pipeline, VkImageUsageFlags usages) {
  std::set<size_t> images;
  for (const Binding& binding : pipeline.bindings) {
    if ((kind_of(binding.type).image_usage & usages) == 0) continue;
    for (const Descriptor& descriptor : binding.descriptors) images.insert(descriptor.buffer);
  }
  return images;
}

class Runner : public Interpreter {
 public:
  Runner(Device& device, const Features& features, const Script& script, const RunOptions& options)
      : Interpreter(script, options), device_(device), features_(features) {}

 private:
  void create_objects() override;
  void dispatch(const Run& run) override;
  void dispatch_unordered(const Repeat& repeat) override;
  std::span<uint8_t> contents(size_t buffer) override {
    return bindables_.resources[buffer].contents();
  }
  void begin_run(const Run& run);
  void end_run(const Run& run);
  void dispatch_timed(const Run& run);

  Device& device_;
  const Features& features_;
  Bindables bindables_;
  std::vector<Kernel> kernels_;
};

void Runner::create_objects() {
  const std::vector<ResourceUsage> usages = usages_of(script_);
  for (size_t i = 0; i < usages.size(); ++i) {
    bindables_.resources.emplace_back(device_, script_.buffers[i], usages[i],
                                      options_.prefer_linear_images);
    if (const std::optional<size_t> target = script_.buffers[i].address_of) {
      const VkDeviceAddress address = bindables_.resources[*target].address();
      std::memcpy(contents(i).data(), &address, sizeof(address));
    }
  }
  for (const Sampler& sampler : script_.samplers) {
    bindables_.samplers.push_back(
        device_.create(vkCreateSampler, vkDestroySampler, sampler.info, "sampler " + sampler.name));
  }
  for (const Pipeline& pipeline : script_.pipelines) {
    line_ = pipeline.line;
    const uint64_t invocations = pipeline.workgroup_size();
    require_within(invocations, device_.limits().maxComputeWorkGroupInvocations,
                   "maxComputeWorkGroupInvocations");
    const uint32_t size = choose_subgroup_size(pipeline.subgroup, options_, features_);
    if (size != 0) {
      require_within((invocations + size - 1) / size,
                     features_.subgroup_sizes().maxComputeWorkgroupSubgroups,
                     "maxComputeWorkgroupSubgroups");
    }
    kernels_.emplace_back(device_, pipeline, bindables_, script_.shaders[*pipeline.shader].name,
                          size);
  }
}

/// Checks the dispatch against the device's limits, and fills its images.
void Runner::begin_run(const Run& run) {
  for (size_t i = 0; i < run.groups.size(); ++i) {
    require_within(run.groups[i], device_.limits().maxComputeWorkGroupCount[i],
                   "maxComputeWorkGroupCount");
  }
  const Pipeline& pipeline = script_.pipelines[run.pipeline];
  for (const size_t image : images_of(pipeline, ~0U)) bindables_.resources[image].write_image();
}

/// Reads back the images that the dispatch may have written.
void Runner::end_run(const Run& run) {
  const Pipeline& pipeline = script_.pipelines[run.pipeline];
  for (const size_t image : images_of(pipeline, VK_IMAGE_USAGE_STORAGE_BIT)) {
    bindables_.resources[image].read_image();
  }
}

void Runner::dispatch(const Run& run) {
  begin_run(run);
  if (run.is_timed) {
    dispatch_timed(run);
  } else {
    device_.submit([&](VkCommandBuffer commands) {
      kernels_[run.pipeline].record_dispatch(commands, run.groups);
    });
  }
  end_run(run);
}

void Runner::dispatch_unordered(const Repeat& repeat) {
  // A count comes from the script, and the whole block must fit in memory as commands.
  constexpr uint64_t kMaxDispatches = 1 << 20;
  if (uint64_t{repeat.count} * repeat.commands.size() > kMaxDispatches) {
    throw InputError(
        {script_.path, line_},
        fmt::format("the limit on an UNORDERED block is {} dispatches", kMaxDispatches));
  }
  std::vector<Run> runs;
  for (const Command& command : repeat.commands) runs.push_back(std::get<Run>(command.action));
  for (const Run& run : runs) begin_run(run);
  device_.submit([&](VkCommandBuffer commands) {
    for (uint32_t i = 0; i < repeat.count; ++i) {
      for (const Run& run : runs) kernels_[run.pipeline].record_dispatch(commands, run.groups, i);
    }
  });
  for (const Run& run : runs) end_run(run);
}

void Runner::dispatch_timed(const Run& run) {
  if (device_.timestamp_bits() == 0) throw Unsupported("the device lacks timestamps");
  const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                   .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                   .queryCount = 2};
  VkQueryPool pool = device_.create(vkCreateQueryPool, vkDestroyQueryPool, info, "a query pool");
  device_.submit([&](VkCommandBuffer commands) {
    vkCmdResetQueryPool(commands, pool, 0, 2);
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, pool, 0);
    kernels_[run.pipeline].record_dispatch(commands, run.groups);
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool, 1);
  });
  std::array<uint64_t, 2> ticks{};
  check(vkGetQueryPoolResults(device_.handle(), pool, 0, 2, sizeof(ticks), ticks.data(),
                              sizeof(uint64_t), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "vkGetQueryPoolResults");
  const uint64_t elapsed = (ticks[1] - ticks[0]) & (UINT64_MAX >> (64 - device_.timestamp_bits()));
  note_time(run, static_cast<double>(elapsed) * device_.limits().timestampPeriod);
}

}  // namespace

RunResult run_script(const Instance& instance, const PhysicalDevice& physical, const Script& script,
                     const RunOptions& options) {
  if (physical.properties.apiVersion < VK_API_VERSION_1_1) {
    throw Unsupported("the device lacks Vulkan 1.1");
  }
  for (const std::string& name : script.instance_extensions) {
    if (!instance.offers(name)) throw Unsupported(fmt::format("the instance lacks {}", name));
  }
  Features features = features_for(physical, script, options);
  const std::chrono::milliseconds script_timeout(script.fence_timeout_ms);
  Device device(instance, physical, features, std::max(options.timeout, script_timeout));
  return Runner(device, features, script, options).run();
}

}  // namespace genvk::tools
