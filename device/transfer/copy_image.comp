#version 450
// Copies a rectangle between two planes of bytes (plane.h). Each invocation moves one value of the
// type UNIT, which has UNIT_BYTES bytes.
#extension GL_EXT_shader_8bit_storage : require

struct Plane {
  uint start;
  uint pitch;
  uint is_tiled;
  // The rectangle's corner, in bytes and rows.
  uint x;
  uint y;
};

layout(local_size_x = 16, local_size_y = 4) in;
layout(binding = 0) readonly restrict buffer Source { UNIT source[]; };
layout(binding = 1) writeonly restrict buffer Destination { UNIT destination[]; };
layout(push_constant) uniform Arguments {
  Plane from;
  Plane to;
  uint width;
  uint height;
  // A mask for the source's x. A fill uses it to repeat a pattern of a few bytes.
  uint source_mask;
};

// A Y tile is 32 rows of 128 bytes, stored as columns that are 16 bytes wide.
uint index_of(Plane plane, uint column, uint row) {
  uint x = plane.x + column;
  uint y = plane.y + row;
  uint tiled = y / 32 * 32 * plane.pitch + x / 16 * 512 + y % 32 * 16 + x % 16;
  return (plane.start + (plane.is_tiled != 0 ? tiled : y * plane.pitch + x)) / UNIT_BYTES;
}

void main() {
  uint x = gl_GlobalInvocationID.x * UNIT_BYTES;
  uint y = gl_GlobalInvocationID.y;
  if (x < width && y < height) {
    destination[index_of(to, x, y)] = source[index_of(from, x & source_mask, y)];
  }
}
