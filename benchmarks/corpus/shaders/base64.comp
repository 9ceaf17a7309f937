#version 450
// Encodes twelve bytes as sixteen characters in each invocation.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Bytes { uint bytes[]; };
layout(binding = 1) writeonly buffer Characters { uint characters[]; };

uint byte_at(uint i) { return bytes[i >> 2] >> 8u * (i & 3u) & 255u; }

uint character(uint six) {
  if (six < 26u) return 65u + six;
  if (six < 52u) return 71u + six;
  if (six < 62u) return six - 4u;
  return six == 62u ? 43u : 47u;
}

void main() {
  for (uint i = 0u; i < 4u; i++) {
    uint group = 4u * gl_GlobalInvocationID.x + i, word = 0u;
    uint bits = byte_at(3u * group) << 16 | byte_at(3u * group + 1u) << 8 | byte_at(3u * group + 2u);
    for (uint j = 0u; j < 4u; j++) word |= character(bits >> 18u - 6u * j & 63u) << 8u * j;
    characters[group] = word;
  }
}
