#version 450
// One bottom-up step of a breadth-first search: each unvisited vertex looks for a parent.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Starts { uint starts[]; };
layout(binding = 1) readonly buffer Edges { uint edges[]; };
layout(binding = 2) readonly buffer Depths { uint depths[]; };
layout(binding = 3) writeonly buffer Parents { uint parents[]; };
layout(push_constant) uniform Step { uint frontier; };

void main() {
  uint vertex = gl_GlobalInvocationID.x;
  if (depths[vertex] != ~0u) return;
  for (uint edge = starts[vertex]; edge < starts[vertex + 1u]; edge++) {
    if (depths[edges[edge]] == frontier) {
      parents[vertex] = edges[edge];
      break;
    }
  }
}
