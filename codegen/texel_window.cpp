#include "codegen/texel_window.h"

#include <algorithm>
#include <cstddef>

#include "codegen/border_weights.h"
#include "gen_ir/lowering/driver_buffers.h"
#include "hardware/image/image_surface.h"

namespace genvk::codegen {

namespace {

using ir::Op;
using ir::Value;

/// The window's width and height: the most that a surface can have.
constexpr uint32_t kSideLog2 = 14;
constexpr uint32_t kSide = 1U << kSideLog2;
constexpr uint32_t kWindowRowBytes = 4 * kSide;
constexpr uint32_t kColumnBytes = 16;
constexpr uint32_t kTileRowsLog2 = 5;

TexelPlacement placement_of(const hw::ImageSurface& view) {
  const hw::ImageLayout& layout = view.layout;
  const hw::ImageShape& shape = layout.shape;
  const auto at_level = [&](uint32_t size) { return hw::extent_at_level(size, view.first_level); };
  const auto slice = [&](uint32_t n) {
    return layout.origin(view.first_level, view.first_layer + n);
  };
  const bool is_3d = shape.type == hw::SurfaceType::Image3D;
  const uint32_t slices_log2 = is_3d ? view.first_level : 0;
  TexelPlacement placement{.extent = {at_level(shape.width), at_level(shape.height),
                                      is_3d ? at_level(shape.depth) : view.layers},
                           .x = slice(0).x * shape.texel_bytes,
                           .y = slice(0).y,
                           .rows_per_v = 1,
                           .slices_log2 = slices_log2,
                           .bytes_per_r = (slice(1).x - slice(0).x) * shape.texel_bytes,
                           .rows_per_r = slice(1U << slices_log2).y - slice(0).y,
                           .row_pitch = layout.row_pitch,
                           .column_log2 = shape.tiling == hw::Tiling::Y ? kTileRowsLog2 : 0};
  if (shape.type == hw::SurfaceType::Image1D) {  // Its layer is its second coordinate.
    std::swap(placement.extent[1], placement.extent[2]);
    placement.rows_per_v = placement.rows_per_r;
  }
  return placement;
}

/// Up to the end of the last row of tiles that the view touches.
uint64_t bytes_spanned(const TexelPlacement& placement) {
  const auto [width, height, depth] = placement.extent;
  const uint64_t last_row = placement.y + uint64_t{height - 1} * placement.rows_per_v +
                            uint64_t{(depth - 1) >> placement.slices_log2} * placement.rows_per_r;
  return ((last_row | ((1U << placement.column_log2) - 1)) + 1) * placement.row_pitch;
}

/// Builds the arithmetic of one read, from its entry of the TexelPlacements buffer.
class Locator {
 public:
  Locator(ir::Shader& shader, ir::Builder& builder, Value descriptor)
      : shader_(shader),
        b_(builder),
        entry_(b_(Op::IMul, descriptor, b_.u32(sizeof(TexelPlacement)))) {}

  Value is_inside(std::span<const Value> coordinates) {
    Value inside = b_.boolean(true);
    for (size_t i = 0; i < coordinates.size(); ++i) {
      const Value extent = field(offsetof(TexelPlacement, extent) + i * sizeof(uint32_t));
      inside = b_(Op::And, b_(Op::ULt, coordinates[i], extent), inside);
    }
    return inside;
  }

  Value byte_offset(std::span<const Value> coordinates, Value texel_bytes) {
    Value x = add_product(field(offsetof(TexelPlacement, x)), coordinates[0], texel_bytes);
    Value y = field(offsetof(TexelPlacement, y));
    if (coordinates.size() > 1) {
      y = add_product(y, coordinates[1], field(offsetof(TexelPlacement, rows_per_v)));
    }
    if (coordinates.size() > 2) {
      const Value slices_log2 = field(offsetof(TexelPlacement, slices_log2));
      x = add_product(x, low_bits(coordinates[2], slices_log2),
                      field(offsetof(TexelPlacement, bytes_per_r)));
      y = add_product(y, b_(Op::UShr, coordinates[2], slices_log2),
                      field(offsetof(TexelPlacement, rows_per_r)));
    }
    const Value column_log2 = field(offsetof(TexelPlacement, column_log2));
    const Value row_in_column = low_bits(y, column_log2);
    const Value column = b_(Op::Shl, b_(Op::And, x, b_.u32(~(kColumnBytes - 1))), column_log2);
    const Value in_column =
        add_product(b_(Op::And, x, b_.u32(kColumnBytes - 1)), row_in_column, b_.u32(kColumnBytes));
    return add_product(b_(Op::IAdd, column, in_column), b_(Op::ISub, y, row_in_column),
                       field(offsetof(TexelPlacement, row_pitch)));
  }

 private:
  Value field(size_t offset) {
    return ir::read_driver_buffer(shader_, b_, ir::DriverBuffer::TexelPlacements,
                                  b_(Op::IAdd, entry_, b_.u32(sizeof(SamplerFilters) + offset)));
  }
  Value add_product(Value sum, Value x, Value y) { return b_(Op::IAdd, sum, b_(Op::IMul, x, y)); }
  Value low_bits(Value x, Value count) {
    return b_(Op::And, x, b_(Op::ISub, b_(Op::Shl, b_.u32(1), count), b_.u32(1)));
  }

  ir::Shader& shader_;
  ir::Builder& b_;
  Value entry_;
};

}  // namespace

TexelWindow texel_window_of(hw::Gen gen, const hw::cmd::View& surface) {
  namespace ss = hw::cmd::surface_state;
  TexelPlacement placement;
  if (surface.get<hw::SurfaceType>(ss::kType) == hw::SurfaceType::Buffer) {
    const hw::cmd::BufferSurface buffer = hw::cmd::unpack_buffer_surface(surface);
    placement = {.extent = {static_cast<uint32_t>(buffer.elements), 1, 1},
                 .row_pitch = static_cast<uint32_t>(buffer.elements * buffer.stride)};
  } else {
    placement = placement_of(hw::unpack_image_surface(gen, surface));
  }
  const auto rows = static_cast<uint32_t>((bytes_spanned(placement) - 1) / kWindowRowBytes + 1);
  const hw::ImageShape shape{
      .width = kSide, .height = std::min(rows, kSide), .layers = (rows - 1) / kSide + 1};
  return {hw::pack_image_surface({.layout = hw::lay_out_image(gen, shape),
                                  .format = hw::Format::R32Uint,
                                  .address = surface.get(ss::kAddress),
                                  .mocs = surface.get<uint32_t>(ss::kMocs),
                                  .layers = shape.layers}),
          placement};
}

std::array<Value, 4> read_through_window(ir::Shader& shader, ir::Builder& builder, Value read,
                                         Value texel_bytes) {
  ir::Builder& b = builder;
  const ir::Instruction original = shader.function[read];
  const std::span<const Value> given = shader.function.operands(read);
  const Value descriptor = given[0];
  const std::vector<Value> coordinates(given.begin() + 1, given.end());

  Locator locator(shader, b, descriptor);
  const Value inside = locator.is_inside(coordinates);
  const Value dword = b(Op::UShr, locator.byte_offset(coordinates, texel_bytes), b.u32(2));
  const Value u = b(Op::And, dword, b.u32(kSide - 1));
  const Value v = b(Op::And, b(Op::UShr, dword, b.u32(kSideLog2)), b.u32(kSide - 1));
  const Value layer = b(Op::UShr, dword, b.u32(2 * kSideLog2));

  // A texel is aligned to its size, so all its dwords are in one row.
  std::array<Value, 4> dwords;
  for (uint32_t i = 0; i < dwords.size(); ++i) {
    const Value exists = b(Op::And, inside, b(Op::ULt, b.u32(4 * i), texel_bytes));
    if (shader.function.is_constant(exists, 0)) break;
    const Value column = b(Op::Select, exists, b(Op::IAdd, u, b.u32(i)), b.u32(kSide));
    const Value part = b.emit(original, std::array{descriptor, column, v, layer});
    dwords[i] = b.emit(Op::Extract, ir::Type::B32, {part}, 0);
  }
  return dwords;
}

}  // namespace genvk::codegen
