// Tables of Vulkan's extensions, features, properties, formats and results, so that a script can
// name any of them. At build time, generate_tables.py fills the tables from the registry, vk.xml.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace genvk::amber::registry {

/// The `core_version` of something that was never promoted from an extension.
inline constexpr uint32_t kNeverCore = UINT32_MAX;

struct Extension {
  std::string_view name;
  uint32_t core_version;                  ///< The Vulkan version that it was promoted to.
  std::vector<const char*> dependencies;  ///< The device extensions to enable with it.
};

/// A VkBool32 member of a structure.
struct BooleanMember {
  std::string_view name;
  size_t offset;  ///< In bytes, from the start of the structure.
};

/// A structure of features or properties, described by its VkBool32 members alone.
struct BooleanStruct {
  VkStructureType type;
  size_t size;                 ///< The structure's size in bytes.
  uint32_t core_version;       ///< The first Vulkan version that has the structure.
  std::string_view extension;  ///< The extension that provides it, or empty.
  /// Whether it holds all of one version's members, as VkPhysicalDeviceVulkan12Features does.
  bool is_summary;
  std::vector<BooleanMember> members;
};

/// A SPIR-V capability or extension, and what a device needs in order to accept it.
struct SpirvRequirement {
  std::string_view name;
  uint32_t capability;  ///< The capability's number, or UINT32_MAX for an extension.
  /// Vulkan versions, extensions and features. Any one of them is enough.
  std::vector<const char*> allowed_by;
};

struct Format {
  std::string_view name;  ///< The enumerator's name without "VK_FORMAT_".
  VkFormat format;
  uint32_t bytes;             ///< The size of one texel.
  std::string_view channels;  ///< One letter for each channel, such as "BGRA".
  std::string_view numeric;   ///< The channels' numeric format, such as "UNORM".
  bool is_packed;             ///< Whether the channels are bit fields of one integer.
};

struct ResultName {
  VkResult result;
  std::string_view name;
};

std::span<const Extension> device_extensions();
/// The first entry is VkPhysicalDeviceFeatures2, which holds the features of Vulkan 1.0.
std::span<const BooleanStruct> feature_structs();
std::span<const BooleanStruct> property_structs();
std::span<const SpirvRequirement> spirv_capabilities();
std::span<const SpirvRequirement> spirv_extensions();
std::span<const Format> formats();
std::span<const ResultName> result_names();

}  // namespace genvk::amber::registry
