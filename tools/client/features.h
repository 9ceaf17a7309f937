// What a physical device offers, by name, and the part of it that a new device is to enable.
#pragma once

#include <vulkan/vulkan_core.h>

#include <string>
#include <string_view>
#include <vector>

#include "tools/client/instance.h"
#include "tools/registry/tables.h"
#include "tools/shader/interface.h"

namespace genvk::tools {

class Features {
 public:
  explicit Features(const PhysicalDevice& device);

  /// Enables a feature or an extension, or checks a property or a version ("VK_VERSION_1_2").
  /// Returns false if the device lacks it.
  bool request(std::string_view name);
  /// The same, but throws Unsupported.
  void require(std::string_view name);
  /// Requires all that a module's version, capabilities and extensions imply.
  void require_for(const ShaderInterface& shader);

  /// Points `info` at the enabled features and extensions, which stay in this object.
  void apply(VkDeviceCreateInfo& info);

  const VkPhysicalDeviceSubgroupProperties& subgroups() const { return subgroups_; }
  const VkPhysicalDeviceSubgroupSizeControlProperties& subgroup_sizes() const { return sizes_; }
  /// The names of the device's extensions, and of its features that are true.
  std::vector<std::string> offered_extensions() const;
  std::vector<std::string> offered_features() const;

 private:
  /// One structure of features or properties, as the device filled it and as we ask for it.
  struct Struct {
    const registry::BooleanStruct* layout;
    std::vector<VkBool32> offered;
    std::vector<VkBool32> enabled;
  };

  bool offers_extension(std::string_view name) const;
  std::vector<Struct> usable(std::span<const registry::BooleanStruct> layouts) const;
  bool request_extension(std::string_view name);
  bool request_member(std::vector<Struct>& structs, std::string_view name);
  bool request_any(const registry::SpirvRequirement& requirement);
  void require_any(const registry::SpirvRequirement& requirement);
  void require_capability(uint32_t capability, const ShaderInterface& shader);
  void require_spirv_extension(const std::string& name, const ShaderInterface& shader);

  uint32_t version_;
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
