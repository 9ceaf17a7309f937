// An opaque black border in the plain layout is right for every format of Ivy Bridge but B4G4R4A4,
// whose alpha is the hardware's blue. Where the sampler table has no room for a second layout, the
// kernel works out what share of the result came from the border, by Vulkan's rules of filtering,
// and moves that much from alpha to blue. Other pairs of image and sampler cost one branch.
#pragma once

#include <array>
#include <cstdint>

#include "gen_ir/shader.h"

namespace genvk::codegen {

/// What the kernel needs to know of a sampler.
struct SamplerFilter {
  /// From bit 0, one for each of u, v and r whose border is opaque black.
  static constexpr uint32_t kBlackAxes = 0b111;
  static constexpr uint32_t kLinearMin = 1 << 3;
  static constexpr uint32_t kLinearMag = 1 << 4;
  static constexpr uint32_t kLinearMip = 1 << 5;
  static constexpr uint32_t kUnnormalized = 1 << 6;

  uint32_t flags = 0;
  float lod_bias = 0;
  float min_lod = 0;
  float max_lod = 0;
};

/// By entry of the sampler table. The TexelPlacements buffer starts with them.
using SamplerFilters = std::array<SamplerFilter, ir::kMaxSamplers>;

/// Corrects what a Sample gives. Its sampler's border must have the plain layout.
void move_border_alpha(ir::Shader& shader, ir::Value sample);

}  // namespace genvk::codegen
