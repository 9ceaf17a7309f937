#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gen_ir/shader.h"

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
  /// Empty selects the module's only compute entry point.
  std::string_view entry_point;
  /// Ids that the module lacks are ignored, as Vulkan asks.
  std::span<const Specialization> specializations;
  /// An unsized array that is not listed keeps a Resource::count of 0.
  std::span<const BindingLength> binding_lengths;
};

/// Translates one compute entry point, with all its calls inlined. It is safe on any words: a
/// malformed or unsupported module, or one past a limit, throws ir::CompileError.
ir::Shader translate(std::span<const uint32_t> words, const Options& options = {});

/// The names of the module's compute entry points, in order. Throws ir::CompileError.
std::vector<std::string> list_entry_points(std::span<const uint32_t> words);

}  // namespace genvk::spirv
