// How a kernel names its resources. The compiler decides what each entry of the binding table and
// of the sampler table is for, and the driver fills the entries with states at each dispatch.
#pragma once

#include <cstdint>

namespace genvk::abi {

enum class ResourceKind : uint8_t {
  StorageBuffer,
  UniformBuffer,
  /// The shader's own constant data, which has no set or binding.
  ConstantData,
  /// Also a uniform texel buffer, and a combined image sampler. A 1D image is bound as a 2D image
  /// of one row, and a cube of integers as an array of its faces.
  SampledImage,
  /// Also a storage texel buffer. A 1D image is bound as a 2D image of one row, and a cube as an
  /// array of its faces.
  StorageImage,
  Sampler,
};

/// What one entry of the binding table or of the sampler table is for.
struct Surface {
  ResourceKind kind = ResourceKind::StorageBuffer;
  uint32_t set = 0;
  uint32_t binding = 0;
  /// The index in the binding's array of descriptors.
  uint32_t element = 0;
  /// The entry wants the descriptor's second form: a storage image's RawView (storage_images.h), or
  /// a sampled image's surface for gathers or a sampler's other border layout (sampled_images.h).
  bool as_raw_bits = false;

  bool operator==(const Surface&) const = default;
};

/// The most entries of a binding table. The indices above these have special meanings.
inline constexpr uint32_t kMaxSurfaces = 240;
/// The most samplers of a kernel. A message names its sampler in four bits.
inline constexpr uint32_t kMaxSamplers = 16;
/// The most descriptor sets of a kernel.
inline constexpr uint32_t kMaxSets = 32;

}  // namespace genvk::abi
