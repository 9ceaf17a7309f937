// What the caller of translate() supplies besides the module.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace genvk::spirv {

/// The value of the specialization constant whose SpecId is `id`.
struct Specialization {
  uint32_t id = 0;
  /// The constant's bytes, little-endian and zero-extended. A Boolean is true when not 0.
  uint64_t bits = 0;
};

/// The length that the pipeline layout gives a descriptor array which the shader leaves unsized.
struct BindingLength {
  uint32_t set = 0;
  uint32_t binding = 0;
  uint32_t count = 0;
};

struct Options {
  /// The entry point's name. An empty name selects the module's only compute entry point.
  std::string_view entry_point;
  /// Ids that the module lacks are ignored, as Vulkan requires.
  std::span<const Specialization> specializations;
  /// An unsized array that is not listed keeps a Resource::count of 0.
  std::span<const BindingLength> binding_lengths;
};

}  // namespace genvk::spirv
