// Addressing and filtering: from coordinates and a level of detail to a colour.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "hardware/commands/state.h"
#include "simulator/shared_functions/message/surfaces.h"

namespace genvk::sim::eu {

/// SAMPLER_STATE, with its border colour as the surface's format would hold it.
struct SamplerState {
  using Filter = hw::cmd::sampler_state::Filter;
  using MipFilter = hw::cmd::sampler_state::MipFilter;
  using Wrap = hw::cmd::sampler_state::Wrap;
  using Shadow = hw::cmd::sampler_state::Shadow;
  using Reduction = hw::cmd::sampler_state::Reduction;

  Filter min_filter = Filter::Nearest;
  Filter mag_filter = Filter::Nearest;
  MipFilter mip_filter = MipFilter::None;
  std::array<Wrap, 3> wrap{};
  Shadow shadow = Shadow::Always;
  Reduction reduction = Reduction::Average;
  float lod_bias = 0;
  float min_lod = 0;
  float max_lod = 0;
  float max_anisotropy = 2;
  uint8_t address_rounding = 0;
  bool lod_pre_clamp = false;
  bool seamless_cubes = false;
  bool unnormalized = false;
  hw::Texel border{};
};

using Vector3 = std::array<float, 3>;

/// What one lane asks for.
struct Lookup {
  Vector3 coordinates{};  ///< For an array, the one after the last dimension is the layer.
  float cube_index = 0;
  std::array<int32_t, 3> offset{};
  std::optional<float> reference;  ///< For a depth comparison.
  float lod = 0;                   ///< The level of detail, or a bias if there are gradients.
  /// The change of the coordinates from one pixel to the next, in x and in y.
  std::optional<std::array<Vector3, 2>> gradients;
};

/// Samples one surface with one sampler state. The caller applies the surface's swizzle to the
/// results.
class TextureFilter {
 public:
  TextureFilter(const Surface& surface, const SamplerState& state, Memory& memory);

  hw::Texel sample(const Lookup& lookup) const;
  /// The four texels of a bilinear footprint on the first level, in the order of `gather4`.
  std::array<hw::Texel, 4> gather(const Lookup& lookup) const;
  /// The level of detail after and before its clamps.
  std::array<float, 2> levels_of_detail(const Lookup& lookup) const;

 private:
  struct Point {
    Vector3 coordinates{};
    int32_t slice = 0;
  };
  /// The first texel of a footprint, and the weight of the second along each axis.
  struct Footprint {
    std::array<int32_t, 3> first{};
    Vector3 weights{};
  };
  /// How many samples anisotropic filtering takes, and the line that they lie along.
  struct Anisotropy {
    float lod = 0;
    int samples = 1;
    Vector3 axis{};
  };
  class Blend;

  Point point_of(const Lookup& lookup) const;
  Anisotropy anisotropy_of(const Lookup& lookup) const;
  float clamp_lod(float lod) const;
  Footprint footprint(const Lookup& lookup, const Point& point, int level, bool linear,
                      bool magnifies) const;
  void add_level(Blend& blend, const Lookup& lookup, const Point& point, int level, bool magnifies,
                 float weight) const;
  hw::Texel tap(const Lookup& lookup, std::array<int32_t, 3> texel, int slice, int level) const;
  hw::Texel cube_tap(const Lookup& lookup, int x, int y, int slice, int level) const;
  hw::Texel compared(const Lookup& lookup, const hw::Texel& texel) const;

  const Surface& surface_;
  const SamplerState& state_;
  Memory& memory_;
  unsigned dimensions_;
};

}  // namespace genvk::sim::eu
