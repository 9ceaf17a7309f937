#version 450
// The CRC-32 of a packet in each invocation, a byte at a time from a table in shared memory.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Packets { uint packets[]; };
layout(binding = 1) writeonly buffer Sums { uint sums[]; };
layout(push_constant) uniform Sizes { uint packet_words; };
shared uint table[256];

void main() {
  for (uint i = gl_LocalInvocationID.x; i < 256u; i += 64u) {
    uint entry = i;
    for (int bit = 0; bit < 8; bit++) entry = entry >> 1 ^ ((entry & 1u) != 0u ? 0xedb88320u : 0u);
    table[i] = entry;
  }
  barrier();
  uint id = gl_GlobalInvocationID.x, crc = ~0u;
  for (uint i = 0u; i < packet_words; i++) {
    crc ^= packets[id * packet_words + i];
    for (int part = 0; part < 4; part++) crc = table[crc & 255u] ^ crc >> 8;
  }
  sums[id] = ~crc;
}
