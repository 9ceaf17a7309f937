// Reads a texel by computing its address in the kernel. Typed reads have no 16-byte format before
// Gen9, and no 8-byte format on Ivy Bridge. The driver binds such an image's memory as a window, a
// plain array of dwords, and describes the image's layout in an abi::TexelPlacement.
//
// The coordinates first become a position on the image's two-dimensional plane of memory: x in
// bytes and y in rows. That plane is stored as columns that are 16 bytes wide and h rows high,
// where h is 32 for Y tiling and 1 for a linear image. So the byte offset is
//
//   (y - y % h) * row_pitch + (x - x % 16) * h + (y % h) * 16 + x % 16
//
// For example, x = 32 and y = 1 in a Y-tiled image give 32 * 32 + 16 = 1040. The window is itself a
// typed surface with rows and layers, so the dword's index is finally split into (u, v, layer).

#include "codegen/images/texel_window.h"

#include <cstddef>

#include "abi/driver_buffers.h"
#include "abi/sampled_images.h"
#include "abi/storage_images.h"
#include "gen_ir/lowering/driver_buffers.h"

namespace genvk::codegen {

namespace {

using abi::TexelPlacement;
using ir::Op;
using ir::Value;

constexpr uint32_t kColumnBytes = 16;

/// Builds the address arithmetic of one read, from the surface's TexelPlacement.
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
    if (coordinates.size() > 1) y = b_(Op::IAdd, y, coordinates[1]);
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
  /// Loads a field of the TexelPlacement. The driver's buffer holds the SamplerFilters, and then
  /// one placement for each entry of the binding table.
  Value field(size_t offset) {
    return ir::read_driver_buffer(
        shader_, b_, abi::DriverBuffer::TexelPlacements,
        b_(Op::IAdd, entry_, b_.u32(sizeof(abi::SamplerFilters) + offset)));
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

Texel read_through_window(ir::Shader& shader, ir::Builder& b, Value read, Value texel_bytes) {
  const ir::Instruction original = shader.function[read];
  const std::span<const Value> given = shader.function.operands(read);
  const Value descriptor = given[0];
  const std::vector<Value> coordinates(given.begin() + 1, given.end());

  Locator locator(shader, b, descriptor);
  const Value inside = locator.is_inside(coordinates);
  const Value dword = b(Op::UShr, locator.byte_offset(coordinates, texel_bytes), b.u32(2));
  const Value u = b(Op::And, dword, b.u32(abi::kWindowSide - 1));
  const Value v =
      b(Op::And, b(Op::UShr, dword, b.u32(abi::kWindowSideLog2)), b.u32(abi::kWindowSide - 1));
  const Value layer = b(Op::UShr, dword, b.u32(2 * abi::kWindowSideLog2));

  // A texel is aligned to its size, so all its dwords are in one row of the window. A dword that
  // does not exist is read from past the end of the row, which gives 0.
  Texel dwords;
  for (uint32_t i = 0; i < dwords.size(); ++i) {
    const Value exists = b(Op::And, inside, b(Op::ULt, b.u32(4 * i), texel_bytes));
    if (shader.function.is_constant(exists, 0)) break;
    const Value column = b(Op::Select, exists, b(Op::IAdd, u, b.u32(i)), b.u32(abi::kWindowSide));
    const Value part = b.emit(original, std::array{descriptor, column, v, layer});
    dwords[i] = b.emit(Op::Extract, ir::Type::B32, {part}, 0);
  }
  return dwords;
}

}  // namespace genvk::codegen
