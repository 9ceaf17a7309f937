// The names by which a script asks for something of the device.
#pragma once

#include <cstdint>
#include <string_view>

namespace genvk::tools {

/// One bit of VkPhysicalDeviceSubgroupProperties, in its operations or in its stages.
struct SubgroupBit {
  std::string_view name;
  uint32_t operation;
  uint32_t stage;
};

const SubgroupBit* find_subgroup_bit(std::string_view name);

/// "shaderInt8" for "Float16Int8Features.shaderInt8": the member alone tells features apart.
inline std::string_view member_name(std::string_view name) {
  return name.substr(name.rfind('.') + 1);
}

/// Whether the name is that of a feature or a property, or has the form of an extension's.
bool is_requirement_name(std::string_view name);

}  // namespace genvk::tools
