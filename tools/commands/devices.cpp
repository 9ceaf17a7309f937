// Formats the list of devices and, for --features, each device's limits, features and extensions.
#include "tools/commands/devices.h"

#include <fmt/format.h>

#include "tools/client/features.h"
#include "tools/host/exit_status.h"
#include "tools/host/gpu_survey.h"
#include "tools/opencl/device.h"

namespace genvk::tools {
namespace {

std::string headline(const VkPhysicalDeviceProperties& device) {
  return fmt::format("{} [{:04x}:{:04x}], Vulkan {}.{}", device.deviceName, device.vendorID,
                     device.deviceID, VK_API_VERSION_MAJOR(device.apiVersion),
                     VK_API_VERSION_MINOR(device.apiVersion));
}

std::string section(std::string_view title, const std::vector<std::string>& items) {
  std::string text = fmt::format("\n## {}\n\n", title);
  for (const std::string& item : items) text += fmt::format("- {}\n", item);
  return items.empty() ? "" : text;
}

std::vector<std::string> limit_lines(const VkPhysicalDeviceLimits& limits,
                                     const Features& features) {
  const std::pair<std::string_view, uint32_t> values[] = {
      {"maxComputeWorkGroupInvocations", limits.maxComputeWorkGroupInvocations},
      {"maxComputeSharedMemorySize", limits.maxComputeSharedMemorySize},
      {"maxPushConstantsSize", limits.maxPushConstantsSize},
      {"maxBoundDescriptorSets", limits.maxBoundDescriptorSets},
      {"maxStorageBufferRange", limits.maxStorageBufferRange},
      {"maxUniformBufferRange", limits.maxUniformBufferRange},
      {"subgroupSize", features.subgroups().subgroupSize},
      {"minSubgroupSize", features.subgroup_sizes().minSubgroupSize},
      {"maxSubgroupSize", features.subgroup_sizes().maxSubgroupSize},
      {"maxComputeWorkgroupSubgroups", features.subgroup_sizes().maxComputeWorkgroupSubgroups},
      {"maxPerStageDescriptorStorageBuffers", limits.maxPerStageDescriptorStorageBuffers},
      {"maxPerStageDescriptorStorageImages", limits.maxPerStageDescriptorStorageImages},
  };
  std::vector<std::string> lines;
  for (const auto& [name, value] : values) {
    if (value != 0) lines.push_back(fmt::format("{}: {}", name, value));
  }
  return lines;
}

std::vector<std::string> subgroup_operations(VkSubgroupFeatureFlags offered) {
  const std::pair<std::string_view, VkSubgroupFeatureFlags> operations[] = {
      {"basic", VK_SUBGROUP_FEATURE_BASIC_BIT},
      {"vote", VK_SUBGROUP_FEATURE_VOTE_BIT},
      {"arithmetic", VK_SUBGROUP_FEATURE_ARITHMETIC_BIT},
      {"ballot", VK_SUBGROUP_FEATURE_BALLOT_BIT},
      {"shuffle", VK_SUBGROUP_FEATURE_SHUFFLE_BIT},
      {"relative shuffle", VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT},
      {"clustered", VK_SUBGROUP_FEATURE_CLUSTERED_BIT},
      {"quad", VK_SUBGROUP_FEATURE_QUAD_BIT},
  };
  std::vector<std::string> names;
  for (const auto& [name, bit] : operations) {
    if ((offered & bit) != 0) names.emplace_back(name);
  }
  return names;
}

/// Returns the device's limits, features and extensions as a Markdown page.
std::string describe_features(const PhysicalDevice& device) {
  const Features features(device);
  return fmt::format("# {}\n", headline(device.properties)) +
         section("Limits", limit_lines(device.properties.limits, features)) +
         section("Subgroup operations",
                 subgroup_operations(features.subgroups().supportedOperations)) +
         section("Features", features.offered_features()) +
         section("Extensions", features.offered_extensions());
}

std::string describe_opencl_devices() {
  std::string text;
  try {
    size_t number = 0;
    for (const opencl::DeviceInfo& device : opencl::list_devices()) {
      text += fmt::format("Device {}: {}, {}{}\n", number++, device.name, device.version,
                          is_simulated() ? ", simulated" : "");
    }
  } catch (const DeviceError& error) {
    text = fmt::format("OpenCL is unusable: {}.\n", error.what());
  }
  return text;
}

}  // namespace

std::string describe_devices(const Instance& instance) {
  std::string text;
  for (size_t i = 0; i < instance.devices().size(); ++i) {
    text += fmt::format("Device {}: {}{}\n", i, headline(instance.devices()[i].properties),
                        is_simulated() ? ", simulated" : "");
  }
  if (is_simulated())
    return text.empty() ? "The driver does not support this simulated GPU.\n" : text;

  for (const SurveyedGpu& gpu : survey_gpus()) {
    if (!gpu.problem.empty()) {
      text += fmt::format("{} is unusable: {}.\n", gpu.description, gpu.problem);
    } else if (instance.devices().empty()) {
      text += fmt::format("{} looks usable, but the driver refused it.\n", gpu.description);
    }
  }
  if (text.empty()) text = "This machine has no GPU.\n";
  if (instance.devices().empty())
    text += "Add --sim skl to a command to use a simulated Skylake.\n";
  return text;
}

int devices_command(const DevicesArguments& arguments) {
  const Target& target = arguments.target;
  if (arguments.features) require_api(target, Api::Vulkan);
  enter_target(target);
  const std::string opencl =
      offers(target, Api::Opencl) && !arguments.features ? describe_opencl_devices() : "";
  if (!offers(target, Api::Vulkan)) {
    fmt::print("{}", opencl.empty() ? "The driver finds no device.\n" : opencl);
    return kExitSuccess;
  }
  const Instance instance(target.validate);
  if (!arguments.features || instance.devices().empty()) {
    fmt::print("{}{}", describe_devices(instance), opencl);
    return kExitSuccess;
  }
  for (const PhysicalDevice& device : instance.devices()) {
    fmt::print("{}", describe_features(device));
  }
  return kExitSuccess;
}

}  // namespace genvk::tools
