#include "abi/sampled_images.h"

namespace genvk::abi {

namespace {

using namespace image_word;
using Channel = hw::ImageSurface::Channel;

/// A format for each BorderLayout.
constexpr hw::Format kLayoutFormats[kBorderLayouts] = {
    hw::Format::R32G32B32A32Uint, hw::Format::B4G4R4A4Unorm, hw::Format::R8G8B8A8Uint,
    hw::Format::R16G16B16A16Uint, hw::Format::R32G32Uint};

uint32_t axes_with_border(hw::SurfaceType type) {
  switch (type) {
    case hw::SurfaceType::Image2D: return 0b011;
    case hw::SurfaceType::Image3D: return 0b111;
    default: return 0;
  }
}

}  // namespace

BorderLayout border_layout_of(const hw::FormatInfo& format, const hw::Traits& traits) {
  if (format.format == hw::Format::B4G4R4A4Unorm) return BorderLayout::AlphaAsBlue;
  if (!traits.packed_integer_border || !format.is_integer()) return BorderLayout::Plain;
  switch (hw::packed_border_of(format).channel_bytes) {
    case 1: return BorderLayout::Bytes;
    case 2: return BorderLayout::Words;
    default: return format.bytes == 8 ? BorderLayout::TwoDwords : BorderLayout::Plain;
  }
}

hw::Format format_with(BorderLayout layout) { return kLayoutFormats[static_cast<size_t>(layout)]; }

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

}  // namespace genvk::abi
