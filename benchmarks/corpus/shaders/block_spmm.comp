#version 450
// A sparse matrix of 4 x 4 blocks, as many in each row, times a dense matrix.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Columns { uint block_columns[]; };
layout(binding = 1) readonly buffer Blocks { mat4 blocks[]; };
layout(binding = 2) readonly buffer X { float x[]; };
layout(binding = 3) writeonly buffer Y { float y[]; };
layout(push_constant) uniform Sizes { uint blocks_in_a_row, width; };

void main() {
  uint row = gl_GlobalInvocationID.x / width, column = gl_GlobalInvocationID.x % width;
  // The bias keeps a sum from being a zero, whose sign drivers may choose.
  vec4 sum = vec4(0.5);
  for (uint i = row * blocks_in_a_row; i < (row + 1u) * blocks_in_a_row; i++) {
    uint at = 4u * block_columns[i] * width + column;
    sum += blocks[i] * vec4(x[at], x[at + width], x[at + 2u * width], x[at + 3u * width]);
  }
  for (uint i = 0u; i < 4u; i++) y[(4u * row + i) * width + column] = sum[i];
}
