#version 450
// Copies `count` values of the type UNIT.
#extension GL_EXT_shader_8bit_storage : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly restrict buffer Source { UNIT source[]; };
layout(binding = 1) writeonly restrict buffer Destination { UNIT destination[]; };
layout(push_constant) uniform Arguments {
  uint source_start;
  uint destination_start;
  uint count;
};

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < count) destination[destination_start + i] = source[source_start + i];
}
