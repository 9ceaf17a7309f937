// Gen7 and 7.5 want a border colour laid out for the format of the image, but a sampler that is not
// combined with its image meets images of any format.
//
// So the sampler table of a kernel with such samplers is repeated, once for each layout, and the
// kernel picks the copy that the image word names. The entries of all copies but the first are
// marked `as_raw_bits`. Ivy Bridge cannot reach past 16 entries: with more than 8 samplers its
// kernels use the first copy alone, and correct the result (border_weights.h).
#pragma once

#include <cstdint>

#include "gen_ir/shader.h"
#include "hardware/image/format.h"

namespace genvk::codegen {

enum class BorderLayout : uint8_t {
  Plain,
  /// B4G4R4A4, where Vulkan's alpha is the hardware's blue.
  AlphaAsBlue,
  // Haswell packs integers: see hw::packed_border_of.
  Bytes,
  Words,
  TwoDwords,
};

BorderLayout border_layout_of(const hw::FormatInfo& format, const hw::Traits& traits);
/// One of the formats that have this layout.
hw::Format format_with(BorderLayout layout);

/// It needs each Sample's two descriptors to be descriptor instructions.
void lower_sampler_borders(ir::Shader& shader, const hw::Traits& traits);

}  // namespace genvk::codegen
