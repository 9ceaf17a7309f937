#version 450
// The butterflies of a number-theoretic transform modulo 12289, on 128 coefficients a workgroup.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Input { uint coefficients[]; };
layout(binding = 1) readonly buffer Roots { uint roots[]; };
layout(binding = 2) writeonly buffer Output { uint transformed[]; };
shared uint values[128];

const uint kModulus = 12289u;

void main() {
  uint lane = gl_LocalInvocationID.x, first = 128u * gl_WorkGroupID.x;
  for (uint i = lane; i < 128u; i += 64u) values[i] = coefficients[first + i];
  for (uint stage = 0u; stage < 7u; stage++) {
    barrier();
    uint distance = 64u >> stage, block = lane >> 6u - stage;
    uint at = 2u * distance * block + (lane & distance - 1u);
    uint u = values[at], v = values[at + distance] * roots[(1u << stage) + block] % kModulus;
    values[at] = u + v >= kModulus ? u + v - kModulus : u + v;
    values[at + distance] = u >= v ? u - v : u + kModulus - v;
  }
  barrier();
  for (uint i = lane; i < 128u; i += 64u) transformed[first + i] = values[i];
}
