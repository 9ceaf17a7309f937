#version 450
// Sums the leaves that each sample of eight features reaches in a forest of binary trees.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Nodes { uint nodes[]; };
layout(binding = 1) readonly buffer Samples { uint samples[]; };
layout(binding = 2) writeonly buffer Scores { uint scores[]; };
layout(push_constant) uniform Sizes { uint trees; };

void main() {
  uint id = gl_GlobalInvocationID.x, features[8], score = 0u;
  for (uint i = 0u; i < 8u; i++) features[i] = samples[8u * id + i];
  for (uint tree = 0u; tree < trees; tree++) {
    uint at = 0u, node = nodes[128u * tree];
    while (node >> 24 != 255u) {
      at = 2u * at + (features[node >> 24] < (node & 0xffffu) ? 1u : 2u);
      node = nodes[128u * tree + at];
    }
    score += node & 255u;
  }
  scores[id] = score;
}
