// The limits of the hardware that every API reports.
#pragma once

#include <cstdint>

namespace genvk::device {

inline constexpr uint32_t kMaxImageExtent = 16384;
/// The most slices of a 3D image or of an array, and the most texels along a 3D image's sides.
inline constexpr uint32_t kMaxImageDepth = 2048;
inline constexpr uint64_t kMaxImageBytes = uint64_t{1} << 31;
inline constexpr uint32_t kMaxTexelBufferElements = 1U << 27;
/// The width of the GPU's timestamp counter.
inline constexpr uint32_t kTimestampBits = 36;

}  // namespace genvk::device
