// Looks up a physical device's features, properties and extensions by name, and collects those that
// a new logical device is to enable. The names come from scripts and from SPIR-V capabilities.
#pragma once

#include <vulkan/vulkan_core.h>

#include <string>
#include <string_view>
#include <vector>

#include "amber/reflect/interface.h"
#include "amber/registry/tables.h"
#include "tools/client/instance.h"

namespace genvk::tools {

class Features {
 public:
  explicit Features(const PhysicalDevice& device);

  /// Enables a feature or an extension, or checks a property or a version ("VK_VERSION_1_2").
  /// Returns false if the device lacks it.
  bool request(std::string_view name);
  /// As request, but throws Unsupported if the device lacks the name.
  void require(std::string_view name);
  /// Requires all that a module's version, capabilities and extensions imply.
  void require_for(const amber::ShaderInterface& shader);

  /// Points `info` at the enabled features and extensions. This object must outlive that use of
  /// `info`.
  void apply(VkDeviceCreateInfo& info);

  const VkPhysicalDeviceSubgroupProperties& subgroups() const { return subgroups_; }
  const VkPhysicalDeviceSubgroupSizeControlProperties& subgroup_sizes() const { return sizes_; }
  /// These two return sorted names: of the device's extensions, and of the features that it has.
  std::vector<std::string> offered_extensions() const;
  std::vector<std::string> offered_features() const;

 private:
  /// One Vulkan structure of features or properties, held as raw words so that no C++ type is
  /// needed.
  struct Struct {
    const amber::registry::BooleanStruct* layout;
    std::vector<VkBool32> offered;  ///< The structure as the device filled it.
    std::vector<VkBool32> enabled;  ///< The structure as it is passed to vkCreateDevice.
  };

  std::vector<Struct> usable(std::span<const amber::registry::BooleanStruct> layouts) const;
  bool request_extension(std::string_view name);
  bool request_member(std::vector<Struct>& structs, std::string_view name);
  bool request_any(const amber::registry::SpirvRequirement& requirement);
  void require_any(const amber::registry::SpirvRequirement& requirement);
  void require_capability(uint32_t capability, const amber::ShaderInterface& shader);
  void require_spirv_extension(const std::string& name, const amber::ShaderInterface& shader);

  uint32_t version_;  ///< The device's Vulkan version, capped at the instance's 1.3.
  bool is_our_driver_;
  std::vector<VkExtensionProperties> extensions_;
  std::vector<Struct> features_;
  std::vector<Struct> properties_;
  std::vector<const char*> enabled_extensions_;
  VkPhysicalDeviceSubgroupProperties subgroups_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceSubgroupSizeControlProperties sizes_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
};

}  // namespace genvk::tools
