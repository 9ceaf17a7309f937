// Reflection: what a SPIR-V module needs from the program that runs it. That is its capabilities
// and specialization constants, and each entry point's descriptors, push constants and workgroup
// size.
#pragma once

#include <vulkan/vulkan_core.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "amber/shader/build.h"

namespace genvk::amber {

/// A variable that needs a descriptor.
struct ShaderResource {
  /// The variable's name, or else that of its block's first member. May be empty.
  std::string name;
  std::string block_name;  ///< The name of the variable's type.
  uint32_t variable = 0;   ///< Its id in the module.
  uint32_t set = 0;
  uint32_t binding = 0;
  VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  /// The length of an array of descriptors. 1 for a single descriptor or an unsized array.
  uint32_t count = 1;
  /// The scalar type of the block's last member, as a script names it, such as "uint32".
  std::string scalar_type;
  bool is_homogeneous = false;  ///< Whether every member has that scalar type.
  bool is_read_only = false;
  bool is_array = false;
  /// Whether the array's length is set at run time or by a specialization constant.
  bool is_unsized = false;
  /// The largest constant that the shader indexes the array with.
  uint32_t largest_index = 0;
};

/// A workgroup's size along one axis. A size that an expression computes is reported as 1.
struct LocalSize {
  uint32_t value = 1;
  std::optional<uint32_t> spec_id;  ///< The specialization constant that overrides it.
};

struct EntryPoint {
  std::string name;
  std::array<LocalSize, 3> local_size;
  /// The resources that the entry point uses, directly or in a function that it calls.
  std::vector<ShaderResource> resources;
  /// The id of the push constant variable, if the entry point uses it.
  std::optional<uint32_t> push_constants;
};

struct SpecConstant {
  uint32_t id = 0;
  std::string scalar_type;  ///< Its name in a script, or "bool".
};

struct ShaderInterface {
  uint32_t spirv_minor = 0;
  std::vector<uint32_t> capabilities;
  std::vector<std::string> extensions;
  std::vector<std::string> instruction_sets;
  std::vector<uint32_t> execution_modes;  ///< Those of all entry points together.
  std::vector<EntryPoint> entry_points;   ///< The compute entry points only.
  std::vector<SpecConstant> spec_constants;

  /// Finds an entry point. An empty name means the only one, or else "main". Throws an InputError
  /// that lists the choices.
  const EntryPoint& entry_point(const std::string& name, const Location& where) const;
  /// Returns null if the module has no constant with that id.
  const SpecConstant* find_spec_constant(uint32_t id) const;
};

/// Ignores instructions that it does not know. Throws an InputError if the words cannot be split
/// into instructions.
ShaderInterface read_interface(const Spirv& module, const Location& where);

}  // namespace genvk::amber
