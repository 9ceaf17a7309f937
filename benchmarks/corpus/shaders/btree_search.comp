#version 450
// The rank of each key in a static B-tree whose nodes have eight children, stored level by level.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Tree { uint tree[]; };
layout(binding = 1) readonly buffer Keys { uint keys[]; };
layout(binding = 2) writeonly buffer Ranks { uint ranks[]; };
layout(push_constant) uniform Sizes { uint levels; };

void main() {
  uint key = keys[gl_GlobalInvocationID.x], level_start = 0u, node = 0u;
  for (uint level = 1u; level <= levels; level++) {
    uint child = 0u;
    for (uint i = 1u; i < 8u; i++) child += uint(tree[level_start + 8u * node + i] <= key);
    node = 8u * node + child;
    level_start += 1u << 3u * level;
  }
  ranks[gl_GlobalInvocationID.x] = node;
}
