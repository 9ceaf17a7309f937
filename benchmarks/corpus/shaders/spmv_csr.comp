#version 450
// A sparse matrix in compressed rows times a vector, with a row for each invocation.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Starts { uint starts[]; };
layout(binding = 1) readonly buffer Columns { uint columns[]; };
layout(binding = 2) readonly buffer Values { float values[]; };
layout(binding = 3) readonly buffer X { float x[]; };
layout(binding = 4) writeonly buffer Y { float y[]; };

void main() {
  uint row = gl_GlobalInvocationID.x;
  // The bias keeps a sum from being a zero, whose sign drivers may choose.
  float sum = 0.5;
  for (uint i = starts[row]; i < starts[row + 1u]; i++) sum += values[i] * x[columns[i]];
  y[row] = sum;
}
