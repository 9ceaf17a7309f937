// What a SPIR-V module asks of the program that runs it.
#pragma once

#include <vulkan/vulkan_core.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/shader/build.h"

namespace genvk::tools {

struct ShaderResource {
  std::string name;  ///< The variable's, or else its block's first member's. May be empty.
  std::string block_name;
  uint32_t variable = 0;  ///< Its id in the module.
  uint32_t set = 0;
  uint32_t binding = 0;
  VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  uint32_t count = 1;           ///< The length of an array of descriptors; 1 where it is not fixed.
  std::string scalar_type;      ///< Of the block's last member, as a script spells it: "uint32".
  bool is_of_one_type = false;  ///< Whether every member has that scalar type.
  bool is_read_only = false;
  bool is_array = false;
  bool is_unsized = false;     ///< Whether the array's length is other than a plain constant.
  uint32_t largest_index = 0;  ///< Of those that index the array with a constant.
};

/// A workgroup's size along one axis. One that an expression gives counts as 1.
struct LocalSize {
  uint32_t value = 1;
  std::optional<uint32_t> spec_id;
};

struct EntryPoint {
  std::string name;
  std::array<LocalSize, 3> local_size;
  std::vector<ShaderResource> resources;   ///< Those that it, or a function that it calls, uses.
  std::optional<uint32_t> push_constants;  ///< The id of their variable, if it uses them.
};

struct SpecConstant {
  uint32_t id = 0;
  std::string scalar_type;  ///< As a script spells it, or "bool".
};

struct ShaderInterface {
  uint32_t spirv_minor = 0;
  std::vector<uint32_t> capabilities;
  std::vector<std::string> extensions;
  std::vector<std::string> instruction_sets;
  std::vector<uint32_t> execution_modes;  ///< Of all entry points.
  std::vector<EntryPoint> entry_points;   ///< The compute ones.
  std::vector<SpecConstant> spec_constants;

  /// An empty name means the only entry point, or else "main". Throws an InputError.
  const EntryPoint& entry_point(const std::string& name, const Location& where) const;
};

/// Passes over what it does not know. Throws an InputError if the words are not instructions.
ShaderInterface read_interface(const Spirv& module, const Location& where);

}  // namespace genvk::tools
