#version 450
// One Montgomery product modulo the prime of the curve P-256, limb by limb.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Factors { uint factors[]; };
layout(binding = 1) writeonly buffer Products { uint products[]; };

const uint kPrime[8] = uint[](~0u, ~0u, ~0u, 0u, 0u, 0u, 1u, ~0u);

// Returns the low word of a * b + c + carry, and leaves the high word in carry.
uint multiply_add(uint a, uint b, uint c, inout uint carry) {
  uint high, low, first, second;
  umulExtended(a, b, high, low);
  low = uaddCarry(uaddCarry(low, c, first), carry, second);
  carry = high + first + second;
  return low;
}

void main() {
  uint id = gl_GlobalInvocationID.x, count = gl_NumWorkGroups.x * 64u;
  uint a[8], t[9] = uint[](0u, 0u, 0u, 0u, 0u, 0u, 0u, 0u, 0u);
  for (uint i = 0u; i < 8u; i++) a[i] = factors[i * count + id];
  for (uint i = 0u; i < 8u; i++) {
    uint b = factors[(8u + i) * count + id], carry = 0u, top;
    for (uint j = 0u; j < 8u; j++) t[j] = multiply_add(a[j], b, t[j], carry);
    t[8] = uaddCarry(t[8], carry, top);
    uint m = t[0];
    carry = 0u;
    multiply_add(m, kPrime[0], t[0], carry);
    for (uint j = 1u; j < 8u; j++) t[j - 1u] = multiply_add(m, kPrime[j], t[j], carry);
    t[7] = uaddCarry(t[8], carry, carry);
    t[8] = top + carry;
  }
  for (uint i = 0u; i < 8u; i++) products[i * count + id] = t[i];
}
