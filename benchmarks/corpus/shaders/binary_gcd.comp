#version 450
// The least common multiple of pairs, modulo 2^32, by Stein's algorithm.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Pairs { uvec2 pairs[]; };
layout(binding = 1) writeonly buffer Multiples { uint multiples[]; };

void main() {
  uvec2 pair = max(pairs[gl_GlobalInvocationID.x], 1u);
  int twos = findLSB(pair.x | pair.y);
  uint a = pair.x >> findLSB(pair.x), b = pair.y;
  do {
    b >>= findLSB(b);
    if (a > b) {
      uint larger = a;
      a = b;
      b = larger;
    }
    b -= a;
  } while (b != 0u);
  multiples[gl_GlobalInvocationID.x] = pair.x / (a << twos) * pair.y;
}
