#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Values { float values[]; };
layout(push_constant) uniform Arguments { uint count; float scale; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < count) values[i] = 1.0 - scale * abs(values[i]);
}
