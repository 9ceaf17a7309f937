#version 450
// Writes `count` values of the type UNIT, with `value` in every dword.

layout(local_size_x = 64) in;
layout(binding = 1) writeonly buffer Destination { UNIT destination[]; };
layout(push_constant) uniform Arguments {
  uint value;
  uint start;
  uint count;
};

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < count) destination[start + i] = UNIT(value);
}
