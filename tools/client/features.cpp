#include "tools/client/features.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "spirv_frontend/newer_names.h"
#include "tools/script/requirement_names.h"
#include "tools/shader/spirv_tools.h"

namespace genvk::tools {
namespace {

constexpr size_t kHeaderWords = sizeof(VkBaseOutStructure) / sizeof(VkBool32);

/// Features that allow more SPIR-V without a capability to show that a module needs them.
constexpr std::string_view kLanguageFeatures[] = {
    "maintenance4",
    "scalarBlockLayout",
    "shaderSubgroupExtendedTypes",
    "shaderZeroInitializeWorkgroupMemory",
    "subgroupBroadcastDynamicId",
    "uniformBufferStandardLayout",
    "workgroupMemoryExplicitLayoutScalarBlockLayout",
};

/// A feature, and one to enable with it where the device has that too.
constexpr std::pair<std::string_view, std::string_view> kCompanions[] = {
    {"variablePointers", "variablePointersStorageBuffer"},
    // Before SPIR-V 1.3, storage buffers are in the Uniform storage class.
    {"storageBuffer8BitAccess", "uniformAndStorageBuffer8BitAccess"},
    {"storageBuffer16BitAccess", "uniformAndStorageBuffer16BitAccess"},
};

/// Writes a structure's header, and returns the structure as the new head of the chain.
void* link(std::vector<VkBool32>& words, VkStructureType type, void* next) {
  const VkBaseOutStructure header{type, static_cast<VkBaseOutStructure*>(next)};
  std::memcpy(words.data(), &header, sizeof(header));
  return words.data();
}

registry::SpirvRequirement requirement_of(const spirv::NewerName& newer) {
  return {newer.name, newer.value, {newer.vulkan_extension}};
}

}  // namespace

Features::Features(const PhysicalDevice& device)
    : version_(std::min(device.properties.apiVersion, VK_API_VERSION_1_3)),
      is_our_driver_(std::string_view(device.properties.deviceName).ends_with("(genvk)")),
      extensions_(enumerate<VkExtensionProperties>([&](uint32_t* count, auto data) {
        vkEnumerateDeviceExtensionProperties(device.handle, nullptr, count, data);
      })),
      features_(usable(registry::feature_structs())),
      properties_(usable(registry::property_structs())) {
  void* chain = nullptr;
  for (size_t i = features_.size(); i-- > 0;) {
    chain = link(features_[i].offered, features_[i].layout->type, chain);
  }
  vkGetPhysicalDeviceFeatures2(device.handle, static_cast<VkPhysicalDeviceFeatures2*>(chain));

  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  for (Struct& each : properties_) {
    properties.pNext = link(each.offered, each.layout->type, properties.pNext);
  }
  vkGetPhysicalDeviceProperties2(device.handle, &properties);

  properties.pNext = &subgroups_;
  if (version_ >= VK_API_VERSION_1_3 || offers_extension("VK_EXT_subgroup_size_control")) {
    subgroups_.pNext = &sizes_;
  }
  vkGetPhysicalDeviceProperties2(device.handle, &properties);
  subgroups_.pNext = nullptr;
}

bool Features::offers_extension(std::string_view name) const {
  return std::ranges::any_of(extensions_, [&](const VkExtensionProperties& extension) {
    return name == extension.extensionName;
  });
}

/// A chain may not hold both a version's summary and a structure that it gathers.
std::vector<Features::Struct> Features::usable(
    std::span<const registry::BooleanStruct> layouts) const {
  std::vector<Struct> structs;
  for (const registry::BooleanStruct& layout : layouts) {
    const bool is_core = layout.core_version <= version_;
    const bool is_gathered = is_core && !layout.is_summary && version_ >= VK_API_VERSION_1_2;
    if (is_gathered || !(is_core || offers_extension(layout.extension))) continue;
    const std::vector<VkBool32> zeros(layout.size / sizeof(VkBool32));
    structs.push_back({&layout, zeros, zeros});
  }
  // Where two structures have a member of one name, the core's is to be found first.
  std::ranges::stable_sort(structs, {},
                           [](const Struct& each) { return each.layout->core_version; });
  return structs;
}

bool Features::request_extension(std::string_view name) {
  const registry::Extension* known = registry::find_named(registry::device_extensions(), name);
  if (known && known->core_version <= version_) return true;
  for (const VkExtensionProperties& extension : extensions_) {
    if (name != extension.extensionName) continue;
    if (std::ranges::count(enabled_extensions_, &extension.extensionName[0]) != 0) return true;
    enabled_extensions_.push_back(extension.extensionName);
    return !known || std::ranges::all_of(known->dependencies, [&](const char* dependency) {
      return request_extension(dependency);
    });
  }
  return false;
}

bool Features::request_member(std::vector<Struct>& structs, std::string_view name) {
  for (Struct& each : structs) {
    const registry::BooleanMember* member = registry::find_named(each.layout->members, name);
    if (!member || !each.offered[member->offset / sizeof(VkBool32)]) continue;
    each.enabled[member->offset / sizeof(VkBool32)] = VK_TRUE;
    return each.layout->core_version <= version_ || request_extension(each.layout->extension);
  }
  return false;
}

bool Features::request(std::string_view name) {
  if (name.starts_with("VK_VERSION_1_")) {
    return VK_MAKE_API_VERSION(0, 1, name.back() - '0', 0) <= version_;
  }
  if (name.starts_with("VK_")) return request_extension(name);
  if (const SubgroupBit* bit = find_subgroup_bit(name)) {
    return (subgroups_.supportedOperations & bit->operation) != 0 ||
           (subgroups_.supportedStages & bit->stage) != 0;
  }
  const std::string_view member = member_name(name);
  for (const auto& [feature, companion] : kCompanions) {
    if (member == feature) request(companion);
  }
  return request_member(features_, member) || request_member(properties_, member);
}

void Features::require(std::string_view name) {
  if (!request(name)) throw Unsupported(fmt::format("the device lacks {}", name));
}

bool Features::request_any(const registry::SpirvRequirement& requirement) {
  // The features of one capability each cover a part of it, so all are taken. One extension will
  // do.
  bool is_allowed = false;
  for (const std::string_view name : requirement.allowed_by) {
    if (!is_allowed || !name.starts_with("VK_")) is_allowed |= request(name);
  }
  return is_allowed;
}

void Features::require_any(const registry::SpirvRequirement& requirement) {
  if (request_any(requirement)) return;
  throw Unsupported(fmt::format("the device lacks {}, for the shader's {}",
                                requirement.allowed_by.front(), requirement.name));
}

void Features::require_capability(uint32_t capability, const ShaderInterface& shader) {
  const auto listed = registry::spirv_capabilities();
  const auto row = std::ranges::find(listed, capability, &registry::SpirvRequirement::capability);
  if (row != listed.end()) return require_any(*row);
  if (const spirv::NewerName* newer = spirv::find_newer(spirv::kNewerCapabilities, capability))
    return require_any(requirement_of(*newer));
  // Our driver refuses what its headers do not name. Any other driver is left to answer for itself.
  if (is_our_driver_ && !is_known_capability(capability)) {
    throw Unsupported(fmt::format("the device lacks capability {}{}{}", capability,
                                  shader.extensions.empty() ? "" : "; the shader asks for ",
                                  fmt::join(shader.extensions, ", ")));
  }
}

void Features::require_spirv_extension(const std::string& name, const ShaderInterface& shader) {
  const registry::SpirvRequirement* row = registry::find_named(registry::spirv_extensions(), name);
  const registry::SpirvRequirement relaxed = requirement_of(spirv::kExtInstWithForwardRefs);
  if (name == "SPV_KHR_relaxed_extended_instruction") row = &relaxed;
  if (!row) return;
  // Our driver judges a module by what it uses, and not by the extensions that it declares.
  if (is_our_driver_ && std::ranges::count(shader.instruction_sets, name) == 0) {
    request_any(*row);
  } else {
    require_any(*row);
  }
}

void Features::require_for(const ShaderInterface& shader) {
  constexpr std::string_view kSpirvVersionNeeds[] = {
      "VK_VERSION_1_0",   "VK_VERSION_1_1", "VK_VERSION_1_1", "VK_VERSION_1_1",
      "VK_KHR_spirv_1_4", "VK_VERSION_1_2", "VK_VERSION_1_3"};
  require(kSpirvVersionNeeds[std::min<size_t>(shader.spirv_minor, 6)]);
  for (const uint32_t capability : shader.capabilities) require_capability(capability, shader);
  for (const std::string& name : shader.extensions) require_spirv_extension(name, shader);
  for (const uint32_t mode : shader.execution_modes) {
    if (const spirv::NewerName* newer = spirv::find_newer(spirv::kNewerExecutionModes, mode))
      require_any(requirement_of(*newer));
  }
  for (const std::string_view feature : kLanguageFeatures) request(feature);
}

void Features::apply(VkDeviceCreateInfo& info) {
  void* chain = nullptr;
  for (Struct& each : features_) {
    if (std::find(each.enabled.begin() + kHeaderWords, each.enabled.end(), VK_TRUE) !=
        each.enabled.end()) {
      chain = link(each.enabled, each.layout->type, chain);
    }
  }
  info.pNext = chain;
  info.enabledExtensionCount = enabled_extensions_.size();
  info.ppEnabledExtensionNames = enabled_extensions_.data();
}

std::vector<std::string> Features::offered_extensions() const {
  std::vector<std::string> names;
  names.reserve(extensions_.size());
  for (const VkExtensionProperties& each : extensions_) names.emplace_back(each.extensionName);
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> Features::offered_features() const {
  std::vector<std::string> names;
  for (const Struct& each : features_) {
    for (const registry::BooleanMember& member : each.layout->members) {
      if (each.offered[member.offset / sizeof(VkBool32)]) names.emplace_back(member.name);
    }
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

}  // namespace genvk::tools
