#version 450
// vkCmdCopyQueryPoolResults, with an invocation for each query. Starts and strides count dwords.

layout(local_size_x = 16) in;
layout(binding = 0) readonly restrict buffer Source { uint source[]; };
layout(binding = 1) writeonly restrict buffer Destination { uint destination[]; };
layout(push_constant) uniform Arguments {
  uint source_start;
  uint destination_start;
  uint stride;
  uint count;
  uint flags;
  uint leading_zeros;
  uint values;
};

// VkQueryResultFlagBits.
const uint kWide = 1, kWithAvailability = 4, kPartial = 8;
// The dwords of a QuerySlot.
const uint kAvailable = 0, kBegin = 2, kEnd = 4, kSlotSize = 6;

void put(uint query, uint index, uvec2 value) {
  bool wide = (flags & kWide) != 0;
  uint at = destination_start + query * stride + (wide ? 2 * index : index);
  destination[at] = value.x;
  if (wide) destination[at + 1] = value.y;
}

void main() {
  uint query = gl_GlobalInvocationID.x;
  if (query >= count) return;
  uint slot = source_start + query * kSlotSize;
  uint available = source[slot + kAvailable];

  uvec2 counter = uvec2(0);
  if (available != 0) {
    uint borrow;
    counter.x = usubBorrow(source[slot + kEnd], source[slot + kBegin], borrow);
    counter.y = source[slot + kEnd + 1] - source[slot + kBegin + 1] - borrow;
  }
  if (available != 0 || (flags & kPartial) != 0) {
    for (uint i = 0; i < values; ++i) put(query, i, i < leading_zeros ? uvec2(0) : counter);
  }
  if ((flags & kWithAvailability) != 0) put(query, values, uvec2(available, 0));
}
