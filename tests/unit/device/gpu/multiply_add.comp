#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(push_constant) uniform Arguments { uint factor, addend; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  data[i] = data[i] * factor + addend;
}
