#version 450
// The triangles at each vertex, by merging its sorted neighbours with those of each of them.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Starts { uint starts[]; };
layout(binding = 1) readonly buffer Edges { uint edges[]; };
layout(binding = 2) writeonly buffer Counts { uint counts[]; };

void main() {
  uint vertex = gl_GlobalInvocationID.x, first = starts[vertex], end = starts[vertex + 1u];
  uint count = 0u;
  for (uint edge = first; edge < end; edge++) {
    uint other = edges[edge], i = first, j = starts[other], other_end = starts[other + 1u];
    while (i < end && j < other_end) {
      uint a = edges[i], b = edges[j];
      if (a == b) count++;
      if (a <= b) i++;
      if (b <= a) j++;
    }
  }
  counts[vertex] = count;
}
