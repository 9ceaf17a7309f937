#version 450
// Encrypts a block of 64 bytes in each invocation with ChaCha20.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Plain { uvec4 plain[]; };
layout(binding = 1) writeonly buffer Cipher { uvec4 cipher[]; };
layout(push_constant) uniform Key { uvec4 key[2]; };

uvec4 rotate(uvec4 x, uint bits) { return x << bits | x >> 32u - bits; }

void quarter_rounds(inout uvec4 a, inout uvec4 b, inout uvec4 c, inout uvec4 d) {
  a += b; d = rotate(d ^ a, 16u);
  c += d; b = rotate(b ^ c, 12u);
  a += b; d = rotate(d ^ a, 8u);
  c += d; b = rotate(b ^ c, 7u);
}

void main() {
  uint id = gl_GlobalInvocationID.x;
  uvec4 start[4] = uvec4[](uvec4(0x61707865u, 0x3320646eu, 0x79622d32u, 0x6b206574u), key[0],
                           key[1], uvec4(id, 0u, 0x4a000000u, 0u));
  uvec4 x[4] = start;
  for (int i = 0; i < 10; i++) {
    quarter_rounds(x[0], x[1], x[2], x[3]);
    x[1] = x[1].yzwx; x[2] = x[2].zwxy; x[3] = x[3].wxyz;
    quarter_rounds(x[0], x[1], x[2], x[3]);
    x[1] = x[1].wxyz; x[2] = x[2].zwxy; x[3] = x[3].yzwx;
  }
  for (uint i = 0u; i < 4u; i++) cipher[4u * id + i] = plain[4u * id + i] ^ x[i] + start[i];
}
