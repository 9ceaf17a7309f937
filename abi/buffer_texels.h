// A buffer as the sampler sees it. A kernel may read a buffer that it never writes through a second
// entry of its binding table, which names the same buffer or constant data and is `as_raw_bits`.
// The driver binds the same bytes there as a texel buffer of four unsigned dwords, rounded up to
// whole texels.
#pragma once

#include <cstdint>

#include "abi/binding_table.h"

namespace genvk::abi {

inline constexpr uint32_t kBufferTexelBytes = 16;

constexpr bool is_buffer_as_texels(const Surface& surface) {
  using enum ResourceKind;
  return surface.as_raw_bits && (surface.kind == StorageBuffer || surface.kind == UniformBuffer ||
                                 surface.kind == ConstantData);
}

}  // namespace genvk::abi
