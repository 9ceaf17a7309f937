#version 450
// Each workgroup divides between `count` and `count + spread` times. A division keeps the GPU long
// and the simulator little.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(push_constant) uniform Arguments { uint count, spread, divisor; };

void main() {
  const uint own_count = count + (gl_WorkGroupID.x * 2654435761u >> 24) * spread / 256;
  uint x = gl_LocalInvocationIndex;
  for (uint i = 0; i < own_count; ++i) x += 1 / (divisor + (x >> 31));
  if (x == own_count) atomicAdd(data[0], 1);
}
