#version 450
layout(binding = 0) buffer Data { uint data[]; };

void main() {
  while (atomicAdd(data[0], 0) == 0) {}
}
