// Each subgroup adds up its products, and one of its invocations adds that to the sum.
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data {
  int sum;
  int a[1024];
  int b[1024];
};

void main() {
  uint i = gl_GlobalInvocationID.x;
  int part = subgroupAdd(a[i] * b[i]);
  if (subgroupElect()) atomicAdd(sum, part);
}
