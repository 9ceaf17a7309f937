#version 450
// Prints 128-bit numbers as 40 decimal digits, by long division of their 16-bit limbs.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Numbers { uvec4 numbers[]; };
layout(binding = 1) writeonly buffer Digits { uint digits[]; };

void main() {
  uint id = gl_GlobalInvocationID.x;
  uvec4 number = numbers[id];
  for (int group = 9; group >= 0; group--) {
    uint rest = 0u;
    for (int limb = 3; limb >= 0; limb--) {
      uint high = rest << 16 | number[limb] >> 16;
      uint low = high % 10000u << 16 | number[limb] & 0xffffu;
      number[limb] = high / 10000u << 16 | low / 10000u;
      rest = low % 10000u;
    }
    uvec4 four = uvec4(rest / 1000u, rest / 100u % 10u, rest / 10u % 10u, rest % 10u) + 48u;
    digits[10u * id + uint(group)] = four.x | four.y << 8 | four.z << 16 | four.w << 24;
  }
}
