#include "spirv_frontend/handlers.h"

namespace genvk::spirv {

ir::TexelLayout texel_layout_of(spv::ImageFormat format) {
  using enum spv::ImageFormat;
  using ir::Numeric::Float, ir::Numeric::Sint, ir::Numeric::Snorm, ir::Numeric::Uint,
      ir::Numeric::Unorm;
  switch (format) {
    case Unknown: return {};

    case Rgba32f: return {Float, {32, 32, 32, 32}};
    case Rg32f: return {Float, {32, 32}};
    case R32f: return {Float, {32}};
    case Rgba16f: return {Float, {16, 16, 16, 16}};
    case Rg16f: return {Float, {16, 16}};
    case R16f: return {Float, {16}};
    case R11fG11fB10f: return {Float, {11, 11, 10}};

    case Rgba16: return {Unorm, {16, 16, 16, 16}};
    case Rg16: return {Unorm, {16, 16}};
    case R16: return {Unorm, {16}};
    case Rgb10A2: return {Unorm, {10, 10, 10, 2}};
    case Rgba8: return {Unorm, {8, 8, 8, 8}};
    case Rg8: return {Unorm, {8, 8}};
    case R8: return {Unorm, {8}};

    case Rgba16Snorm: return {Snorm, {16, 16, 16, 16}};
    case Rg16Snorm: return {Snorm, {16, 16}};
    case R16Snorm: return {Snorm, {16}};
    case Rgba8Snorm: return {Snorm, {8, 8, 8, 8}};
    case Rg8Snorm: return {Snorm, {8, 8}};
    case R8Snorm: return {Snorm, {8}};

    case Rgba32i: return {Sint, {32, 32, 32, 32}};
    case Rg32i: return {Sint, {32, 32}};
    case R32i: return {Sint, {32}};
    case Rgba16i: return {Sint, {16, 16, 16, 16}};
    case Rg16i: return {Sint, {16, 16}};
    case R16i: return {Sint, {16}};
    case Rgba8i: return {Sint, {8, 8, 8, 8}};
    case Rg8i: return {Sint, {8, 8}};
    case R8i: return {Sint, {8}};

    case Rgba32ui: return {Uint, {32, 32, 32, 32}};
    case Rg32ui: return {Uint, {32, 32}};
    case R32ui: return {Uint, {32}};
    case Rgba16ui: return {Uint, {16, 16, 16, 16}};
    case Rg16ui: return {Uint, {16, 16}};
    case R16ui: return {Uint, {16}};
    case Rgb10a2ui: return {Uint, {10, 10, 10, 2}};
    case Rgba8ui: return {Uint, {8, 8, 8, 8}};
    case Rg8ui: return {Uint, {8, 8}};
    case R8ui: return {Uint, {8}};
    default: fail("image format {} is not supported", static_cast<uint32_t>(format));
  }
}

}  // namespace genvk::spirv
