#version 450
// Decodes the UTF-8 that starts in each piece of a text, and counts and hashes its code points.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Text { uint text[]; };
layout(binding = 1) writeonly buffer Results { uvec2 results[]; };
layout(push_constant) uniform Sizes { uint piece_bytes; };

uint byte_at(uint i) { return text[i / 4u] >> 8u * (i % 4u) & 255u; }

void main() {
  uint at = gl_GlobalInvocationID.x * piece_bytes, end = at + piece_bytes, count = 0u, hash = 0u;
  while ((byte_at(at) & 0xc0u) == 0x80u) at++;
  while (at < end) {
    uint point = byte_at(at++);
    if (point >= 0x80u) {
      uint more = point >= 0xf0u ? 3u : point >= 0xe0u ? 2u : 1u;
      point &= 0x3fu >> more;
      for (; more > 0u; more--) {
        uint next = byte_at(at);
        if ((next & 0xc0u) != 0x80u) {
          point = 0xfffdu;
          break;
        }
        point = point << 6 | next & 0x3fu;
        at++;
      }
    }
    hash = hash * 31u + point;
    count++;
  }
  results[gl_GlobalInvocationID.x] = uvec2(count, hash);
}
