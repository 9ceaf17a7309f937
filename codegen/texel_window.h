// Before Gen9, typed reads have no format of 16 bytes, and on Ivy Bridge none of 8. Such an image's
// memory is bound a second time, as a window of dwords, and the shader works out where a texel is.
//
// The window is a typed surface because Ivy Bridge's typed writes go through the render cache,
// where a buffer read would miss them. It has rows and layers because a typed buffer ends at 2^27
// elements.
#pragma once

#include <array>
#include <cstdint>

#include "gen_ir/builder.h"
#include "gen_ir/shader.h"
#include "hardware/commands/packet.h"

namespace genvk::codegen {

/// Where the texel (u, v, r) of a view lies on its image's plane.
struct TexelPlacement {
  std::array<uint32_t, 3> extent{};
  /// The first texel, in bytes and rows.
  uint32_t x = 0;
  uint32_t y = 0;
  uint32_t rows_per_v = 0;
  /// Slices lie 2^slices_log2 side by side, `bytes_per_r` apart, and then go `rows_per_r` down.
  uint32_t slices_log2 = 0;
  uint32_t bytes_per_r = 0;
  uint32_t rows_per_r = 0;
  uint32_t row_pitch = 0;
  /// Memory holds columns of 16 bytes by 2^column_log2 rows: 32 rows in Y tiles, and otherwise one.
  uint32_t column_log2 = 0;
  /// It fills a cache line, with no byte left uninitialized.
  std::array<uint32_t, 5> unused{};
};

struct TexelWindow {
  hw::cmd::Packet surface;
  TexelPlacement placement;
};

/// Takes the surface state of a storage image or a texel buffer. The window has the same address.
TexelWindow texel_window_of(hw::Gen gen, const hw::cmd::View& surface);

/// Builds the reads of a texel's dwords, which are zero outside the image. `read` is a LoadImage
/// whose descriptor is already the raw one.
std::array<ir::Value, 4> read_through_window(ir::Shader& shader, ir::Builder& builder,
                                             ir::Value read, ir::Value texel_bytes);

}  // namespace genvk::codegen
