// Arguments of each kind, and the work-item functions.
#include "check.inc"

typedef struct {
  char tag;
  int3 triple;
  short pair[2];
} Padded;

typedef struct {
  int at[254];
} Large;

kernel void values(global int* failed, char a, long b, short c, int3 d, Padded e, uint16 f) {
  CHECK(a == 100 && b == (201L << 32 | 200) && c == 300);
  CHECK(d.x == 400 && d.z == 402);
  CHECK(e.tag == (char)500 && e.triple.y == 505 && e.pair[ID & 1] == (ID & 1 ? 0 : 508));
  CHECK(f.s0 == 600 && f.sf == 615);
}

// With the pointer, these are the 1,024 bytes that OpenCL guarantees.
kernel void most_bytes(global int* failed, Large large) {
  CHECK(large.at[0] == 100 && large.at[253] == 353);
  CHECK(large.at[ID * 16 + 13] == 113 + ID * 16);
  CHECK(get_global_offset(0) == 5 && get_work_dim() == 2 && get_num_groups(0) == 2);
}

int overwrite(Padded copy, int i) {
  copy.pair[i] = 9;
  return copy.pair[0] + copy.pair[1];
}

kernel void callee_has_its_own_copy(global int* failed, Padded padded) {
  CHECK(overwrite(padded, ID & 1) == (ID & 1 ? 117 : 9));
  CHECK(padded.pair[0] == 108);
}

int change_and_read(Padded copy, Padded* original) {
  original->triple.x = 1;
  return copy.triple.x;
}

kernel void written_argument(global int* failed, Padded padded) {
  const Padded before = padded;
  padded.pair[ID & 1] = ID;
  CHECK(change_and_read(padded, &padded) == 104 && padded.triple.x == 1);
  CHECK(padded.pair[ID & 1] == ID && before.pair[0] == 108 && before.triple.x == 104);
}

kernel void one_buffer_twice(global int* failed, global int* data, global const int* same) {
  CHECK(data == same && same[ITEM] == 1000 + ITEM);
  data[ITEM] = 5;
  CHECK(same[ITEM] == 5);
}

kernel void null_buffer(global int* failed, global int* null, global int* data) {
  CHECK(!null && data && ((size_t)data & 127) == 0);
  CHECK((null ? null : data)[ID] == 2000 + ID);
}

kernel void local_memory(global int* failed, local char* bytes, local long16* vectors) {
  local char own[3];
  CHECK(((size_t)vectors & 127) == 0);
  own[ID % 3] = ID % 3;
  bytes[255 - ID] = ID;
  if (ID < 2) vectors[ID] = -1;
  barrier(CLK_LOCAL_MEM_FENCE);
  CHECK(own[2] == 2 && bytes[240 + ID] == 15 - ID && vectors[ID & 1].s0 == -1);
}

kernel void work_items(global int* failed) {
  CHECK(get_global_id(0) == 5 + get_group_id(0) * 8 + get_local_id(0));
  CHECK(get_global_id(1) == 7 + get_local_id(1) && get_global_id(2) == 0);
  const uint axis = ID % 4;
  CHECK(get_global_size(axis) == (axis == 0 ? 16 : axis == 1 ? 2 : 1));
  CHECK(get_local_size(axis) == (axis == 0 ? 8 : axis == 1 ? 2 : 1));
  CHECK(get_global_offset(axis) == (axis == 0 ? 5 : axis == 1 ? 7 : 0));
}
