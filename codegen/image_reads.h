// Typed writes convert to every storage format, but typed reads lack many. Such an image is bound
// a second time as integers of the same size, and the shader converts what it reads from there.
#pragma once

#include <optional>

#include "gen_ir/shader.h"
#include "hardware/image/format.h"

namespace genvk::codegen {

/// What the driver gives a Surface that is `as_raw_bits`.
struct RawView {
  /// Set in the layout word if no such format is wide enough: see texel_window.h.
  static constexpr uint32_t kWindowBit = 1U << 30;

  /// One is set where the format has no alpha and the kernel must supply its 1.
  static constexpr uint32_t kIntegerOneBit = 1U << 28;
  static constexpr uint32_t kFloatOneBit = 1U << 29;
  static constexpr uint32_t kFlagBits = kWindowBit | kIntegerOneBit | kFloatOneBit;

  bool is_window() const { return (layout_word & kWindowBit) != 0; }

  hw::Format format;
  /// The entry's dword of kSurfaceSizes: the bits above, and an ir::TexelLayout unless nothing
  /// needs converting.
  uint32_t layout_word = 0;
};

/// Empty for a format that no storage image has.
std::optional<RawView> raw_view_of(hw::Format format, const hw::Traits& traits);

/// Rewrites each LoadImage whose format is unknown, or one that typed reads lack. It must be the
/// first pass, since it needs each one's descriptor to be a Descriptor instruction.
void lower_image_reads(ir::Shader& shader, const hw::Traits& traits);

}  // namespace genvk::codegen
