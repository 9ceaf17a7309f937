#version 450
// Decodes a stream of its own in each invocation, by a table for the next ten bits.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Streams { uint streams[]; };
layout(binding = 1) readonly buffer Table { uint table[]; };
layout(binding = 2) writeonly buffer Symbols { uint symbols[]; };
layout(push_constant) uniform Sizes { uint count; };

void main() {
  uint id = gl_GlobalInvocationID.x, next = 12u * id, used = 0u, four = 0u;
  uint high = streams[next++], low = streams[next++];
  for (uint i = 0u; i < count; i++) {
    uint window = high << used | low >> 1 >> 31u - used;
    uint entry = table[window >> 22];
    used += entry >> 8;
    if (used >= 32u) {
      used -= 32u;
      high = low;
      low = streams[next++];
    }
    four = four >> 8 | entry << 24;
    if (i % 4u == 3u) symbols[(id * count + i) / 4u] = four;
  }
}
