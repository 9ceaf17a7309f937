#version 450
// Looks each key up in a hash table with linear probing, in which the key 0 marks a free slot.
layout(local_size_x = 64) in;
struct Slot { uint key, value; };
layout(binding = 0) readonly buffer Table { Slot table[]; };
layout(binding = 1) readonly buffer Keys { uint keys[]; };
layout(binding = 2) writeonly buffer Values { uint values[]; };
layout(push_constant) uniform Sizes { uint bits; };

uint look_up(uint key) {
  for (uint slot = key * 0x9e3779b1u >> 32u - bits;; slot = slot + 1u & (1u << bits) - 1u) {
    if (table[slot].key == key) return table[slot].value;
    if (table[slot].key == 0u) return 0u;
  }
}

void main() { values[gl_GlobalInvocationID.x] = look_up(keys[gl_GlobalInvocationID.x]); }
