// A resource in the form that a dispatch copies into GPU memory.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "hardware/commands/packet.h"
#include "icd/align.h"
#include "icd/drm/bo.h"

namespace genvk::codegen {
enum class BorderLayout : uint8_t;
struct SamplerFilter;
struct TexelPlacement;
}  // namespace genvk::codegen

namespace genvk::icd {

class GpuResources;

/// Block reads check their bounds a block at a time, so a uniform buffer is whole blocks.
inline constexpr uint32_t kUniformBlockBytes = 64;
inline constexpr uint32_t kStorageBufferAlignment = 16;
inline constexpr uint32_t kMaxBufferRange = 1U << 30;

/// A packed surface state. Gen7 uses the first half.
using SurfaceState = std::array<uint32_t, 16>;

using BorderColor = std::array<uint32_t, 4>;
inline constexpr uint32_t kFloatOne = std::bit_cast<uint32_t>(1.0F);
/// By VkBorderColor: transparent black, opaque black and white, each as floats and as integers.
inline constexpr std::array<BorderColor, 6> kBorderColors{
    {{},
     {},
     {0, 0, 0, kFloatOne},
     {0, 0, 0, 1},
     {kFloatOne, kFloatOne, kFloatOne, kFloatOne},
     {1, 1, 1, 1}}};

struct SamplerState {
  /// Packed. Without a descriptor heap, it lacks the pointer to its border colour.
  std::array<uint32_t, 4> dwords{};
  BorderColor border_color{};

  bool operator==(const SamplerState&) const = default;
};

struct Descriptor {
  SurfaceState surface{};
  /// What `surface` points at, if anything.
  drm::Target address;
  /// What the shader is told: as ir::argument::kSurfaceSizes.
  uint32_t size = 0;
  /// If set, `size` bytes that the dispatch copies and binds in place of `surface`.
  const void* inline_data = nullptr;
  SamplerState sampler;
};

SurfaceState to_surface_state(const hw::cmd::Packet& packet);

/// It reads as zero and drops writes.
Descriptor make_null_descriptor(hw::Gen gen);

/// The same texels in an integer format that typed reads have, for a kernel to convert.
Descriptor as_raw_bits(const hw::Traits& traits, const Descriptor& descriptor);
/// Where as_raw_bits gives a window, how a kernel finds the texels in it.
codegen::TexelPlacement texel_placement_of(const hw::Traits& traits, const Descriptor& descriptor);

/// A sampled image's surface for gathers: see codegen/image_swizzles.h.
Descriptor as_gathered(const hw::Traits& traits, const Descriptor& descriptor);

/// The sampler alone, such that border_state_of gives this layout.
Descriptor with_border_layout(const hw::Traits& traits, const SamplerState& sampler,
                              codegen::BorderLayout layout);
codegen::SamplerFilter filter_of(const hw::Traits& traits, const SamplerState& sampler);

/// Haswell reads the colour of an integer format from a second cache line.
using BorderState = std::array<std::byte, 2 * size_t{kCacheLineBytes}>;
/// The sampler's border colour, laid out for the format of the descriptor's own surface.
BorderState border_state_of(const hw::Traits& traits, const Descriptor& descriptor);

/// A buffer of bytes. Its surface is rounded up to a multiple of `granule`, a power of two.
Descriptor buffer_descriptor(const GpuResources& resources, const drm::Target& address,
                             uint32_t size, uint32_t granule = sizeof(uint32_t));

}  // namespace genvk::icd
