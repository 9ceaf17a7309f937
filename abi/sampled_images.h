// What a kernel on Gen7 or Haswell must know of a sampled image and of a sampler, to make up for
// what the hardware's sampler lacks: swizzles, border colours that suit every format, and gathers
// from R32G32 formats. The passes that use it are in codegen/images.
#pragma once

#include <array>
#include <cstdint>

#include "abi/binding_table.h"
#include "hardware/image/image_surface.h"

namespace genvk::abi {

/// How a border colour must be laid out for an image's format. A kernel whose samplers may meet any
/// image repeats its sampler table once for each layout, and picks the copy by the image word.
enum class BorderLayout : uint8_t {
  Plain,
  /// B4G4R4A4, where Vulkan's alpha is the hardware's blue.
  AlphaAsBlue,
  // Haswell packs integers: see hw::packed_border_of.
  Bytes,
  Words,
  TwoDwords,
};
inline constexpr uint32_t kBorderLayouts = 5;

BorderLayout border_layout_of(const hw::FormatInfo& format, const hw::Traits& traits);

/// One of the formats that have this layout.
hw::Format format_with(BorderLayout layout);

/// The image word is a sampled image's dword of argument::kSurfaceSizes. That of a null descriptor
/// is zero.
namespace image_word {
/// From bit 0, the hardware's channel select for each of red, green, blue and alpha.
inline constexpr uint32_t kSelectBits = 3;
/// The BorderLayout of its format.
inline constexpr uint32_t kLayoutShift = 12;
inline constexpr uint32_t kLayoutBits = 3;
/// A bit for each of u, v and r along which it has a border.
inline constexpr uint32_t kAxesShift = 15;
/// A gather gives green when it is asked for blue.
inline constexpr uint32_t kGreenAsBlueBit = 1U << 18;
inline constexpr uint32_t kIsIntegerBit = 1U << 30;
/// The kernel must apply the selects. A texel buffer's dword, its count of texels, never has this.
inline constexpr uint32_t kIsSwizzledBit = 1U << 31;
}  // namespace image_word

uint32_t image_word_of(const hw::ImageSurface& view, const hw::Traits& traits);

/// The word of an R32G32 view's surface for gathers, which has no channel selects of its own.
uint32_t gather_word_of(uint32_t word);

/// A sampler's filtering, for a kernel that works out the border's share of a sample.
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
using SamplerFilters = std::array<SamplerFilter, kMaxSamplers>;

}  // namespace genvk::abi
