// Samples and gathers from a cube of integers, which is bound as an array of its faces
// (image_access.h). Integers are never filtered, so only a gather reaches across an edge.
#pragma once

#include <span>

#include "spirv_frontend/ops/image_access.h"

namespace genvk::spirv {

inline constexpr uint32_t kCubeFaces = 6;

// `coordinates` are a direction, and then the index of the cube if the image is an array.

Scalars sample_cube_faces(Context& context, const Image& image, std::span<const Value> coordinates,
                          Value level);
Scalars gather_cube_faces(Context& context, const Image& image, std::span<const Value> coordinates,
                          uint32_t component);

}  // namespace genvk::spirv
