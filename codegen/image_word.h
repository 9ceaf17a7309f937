// A sampled image's dword of kSurfaceSizes: what a Gen7 kernel must know of the view to make up for
// its sampler. That of a null descriptor is zero.
#pragma once

#include <cstdint>

#include "hardware/image/image_surface.h"

namespace genvk::codegen {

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

}  // namespace genvk::codegen
