// The names that DEVICE_FEATURE, DEVICE_PROPERTY and DEVICE_EXTENSION statements accept.
#pragma once

#include <cstdint>
#include <string_view>

namespace genvk::amber {

/// A name for one bit of VkPhysicalDeviceSubgroupProperties. Either `operation` is a bit of
/// supportedOperations or `stage` is a bit of supportedStages, and the other is 0.
struct SubgroupBit {
  std::string_view name;
  uint32_t operation;
  uint32_t stage;
};

/// Returns null if the name is not that of a subgroup bit.
const SubgroupBit* find_subgroup_bit(std::string_view name);

/// Returns "shaderInt8" for "Float16Int8Features.shaderInt8". The member's name alone identifies a
/// feature, so the prefix is ignored.
inline std::string_view member_name(std::string_view name) {
  return name.substr(name.rfind('.') + 1);
}

/// Whether the name is that of a feature or a property, or starts with "VK_" or "cl_" as an
/// extension's does.
bool is_requirement_name(std::string_view name);

}  // namespace genvk::amber
