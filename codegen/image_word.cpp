#include "codegen/image_word.h"

#include "codegen/sampler_borders.h"

namespace genvk::codegen {

namespace {

using namespace image_word;
using Channel = hw::ImageSurface::Channel;

uint32_t axes_with_border(hw::SurfaceType type) {
  switch (type) {
    case hw::SurfaceType::Image1D: return 0b001;
    case hw::SurfaceType::Image2D: return 0b011;
    case hw::SurfaceType::Image3D: return 0b111;
    default: return 0;
  }
}

}  // namespace

uint32_t image_word_of(const hw::ImageSurface& view, const hw::Traits& traits) {
  const hw::FormatInfo& format = hw::info(view.format);
  uint32_t word = static_cast<uint32_t>(border_layout_of(format, traits)) << kLayoutShift |
                  axes_with_border(view.layout.shape.type) << kAxesShift;
  for (uint32_t i = 0; i < view.swizzle.size(); ++i) {
    word |= static_cast<uint32_t>(view.swizzle[i]) << (i * kSelectBits);
  }
  if (format.is_integer()) word |= kIsIntegerBit;
  const bool has_selects = hw::cmd::surface_state::kRed.exists(traits.gen);
  return has_selects || view.swizzle == hw::ImageSurface().swizzle ? word : word | kIsSwizzledBit;
}

uint32_t gather_word_of(uint32_t word) {
  // The surface is of floats, so its border has the plain layout, and its own 1 is no integer.
  uint32_t result =
      (word & (kIsIntegerBit | 0b111 << kAxesShift)) | kIsSwizzledBit | kGreenAsBlueBit;
  for (uint32_t shift = 0; shift < 4 * kSelectBits; shift += kSelectBits) {
    auto select = static_cast<Channel>(word >> shift & ((1U << kSelectBits) - 1));
    if (select == Channel::Blue) select = Channel::Zero;
    if (select == Channel::Alpha) select = Channel::One;
    result |= static_cast<uint32_t>(select) << shift;
  }
  return result;
}

}  // namespace genvk::codegen
