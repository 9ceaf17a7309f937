// What the tools know of Vulkan by name. generate_tables.py fills the tables from vk.xml.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace genvk::tools::registry {

/// The core version of something that is only in an extension.
inline constexpr uint32_t kNeverCore = UINT32_MAX;

struct Extension {
  std::string_view name;
  uint32_t core_version;
  std::vector<const char*> dependencies;
};

struct BooleanMember {
  std::string_view name;
  size_t offset;
};

/// A structure of features or properties.
struct BooleanStruct {
  VkStructureType type;
  size_t size;
  uint32_t core_version;
  std::string_view extension;
  /// Gathers all the members of one Vulkan version, as VkPhysicalDeviceVulkan12Features does.
  bool is_summary;
  std::vector<BooleanMember> members;
};

/// A SPIR-V capability or extension, and the versions, extensions and features that each allow it.
struct SpirvRequirement {
  std::string_view name;
  uint32_t capability;
  std::vector<const char*> allowed_by;
};

struct Format {
  std::string_view name;  ///< Without "VK_FORMAT_".
  VkFormat format;
  uint32_t bytes;
  std::string_view channels;  ///< A letter each, such as "BGRA".
  std::string_view numeric;   ///< Such as "UNORM".
  bool is_packed;
};

struct ResultName {
  VkResult result;
  std::string_view name;
};

std::span<const Extension> device_extensions();
/// VkPhysicalDeviceFeatures2 comes first.
std::span<const BooleanStruct> feature_structs();
std::span<const BooleanStruct> property_structs();
std::span<const SpirvRequirement> spirv_capabilities();
std::span<const SpirvRequirement> spirv_extensions();
std::span<const Format> formats();
std::span<const ResultName> result_names();

/// The row with this name, or null.
template <typename Rows>
const typename Rows::value_type* find_named(const Rows& rows, std::string_view name) {
  for (const auto& row : rows) {
    if (row.name == name) return &row;
  }
  return nullptr;
}

}  // namespace genvk::tools::registry
