#version 450
// Each workgroup adds data[0] to its own counter, one at a time. The loop's count comes from memory,
// so the kernel's estimate is long.
layout(binding = 0) buffer Data { uint data[]; };

void main() {
  uvec3 id = gl_WorkGroupID;
  uint index = (id.z * gl_NumWorkGroups.y + id.y) * gl_NumWorkGroups.x + id.x;
  for (uint i = 0; i < data[0]; ++i) atomicAdd(data[1 + index], 1);
}
