// Control flow that has no structure, and the instructions in which a group works together.
#include "check.inc"

kernel void jump_into_loop(global int* failed) {
  int left = ID, path = 0;
  if (ID & 1) goto second;
first:
  path = path * 3 + 1;
second:
  path = path * 3 + 2;
  if ((left -= 4) > 0) goto first;
  const int even[] = {5, 50, 455, 4100}, odd[] = {2, 23, 212, 1913};
  CHECK(path == (ID & 1 ? odd : even)[ID == 0 ? 0 : (ID - 1) / 4]);
}

kernel void duffs_device(global int* failed, global int* data) {
  const int count = ID + 1;
  int rounds = (count + 3) / 4, sum = 0;
  switch (count % 4) {
    case 0: do { sum += *data++;
    case 3:      sum += *data++;
    case 2:      sum += *data++;
    case 1:      sum += *data++;
            } while (--rounds > 0);
  }
  CHECK(sum == 1000 * count + ID * count / 2);
}

kernel void exits_from_nested_loops(global int* failed) {
  int found = -1;
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) {
      if (j > i) goto next;
      if (4 * i + j == ID) {
        found = 10 * i + j;
        goto done;
      }
    }
  next:;
  }
done:
  CHECK(found == (ID % 4 > ID / 4 ? -1 : ID / 4 * 10 + ID % 4));
}

kernel void asynchronous_copies(global int* failed, global int3* in, global short* out) {
  local int3 triples[21];
  local short words[19];
  words[ID] = ID;
  words[ID + 3] = ID + 3;
  barrier(CLK_LOCAL_MEM_FENCE);
  out += 100 * get_group_id(0);
  event_t event = async_work_group_strided_copy(triples, in, 21, 2, 0);
  event = async_work_group_strided_copy(out, words, 19, 3, event);
  wait_group_events(1, &event);
  CHECK(triples[20 - ID].z == 1002 + 8 * (20 - ID) && out[3 * (18 - ID)] == 18 - ID);
}

kernel void atomics(global int* failed, global int* data, local int* shared) {
  global int* own = data + get_group_id(0);
  if (ID == 0) *shared = *own = 0;
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  atomic_add(own, ID);
  atomic_max(shared, ID - 3);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  CHECK(*own == 120 && *shared == 12);
  CHECK(atomic_cmpxchg(data + 9 + ITEM, 1009 + ITEM, 1) == 1009 + ITEM && data[9 + ITEM] == 1);
}

#ifdef cl_intel_subgroups
__attribute__((intel_reqd_sub_group_size(8)))
kernel void subgroups(global int* failed, global uint* data) {
  const int lane = get_sub_group_local_id();
  CHECK(lane == ID % 8 && get_sub_group_size() == 8 && get_num_sub_groups() == 2);
  CHECK(sub_group_reduce_add(lane) == 28 && sub_group_scan_exclusive_add(1) == lane);
  CHECK(sub_group_broadcast(ID, 3) == ID - lane + 3 && sub_group_any(lane == 7));
  CHECK(intel_sub_group_shuffle(ID, 7 - lane) == (ID ^ 7));
  CHECK(intel_sub_group_shuffle_down(lane, lane + 8, 3) == lane + 3);
  CHECK(intel_sub_group_shuffle_up(lane - 8, lane, 5) == lane - 5);
  global uint* block = data + 32 * (ITEM / 8);
  const uint4 read = intel_sub_group_block_read4(block);
  CHECK(read.w == 1024 + 32 * (ITEM / 8) + lane);
  intel_sub_group_block_write2(block, (uint2)(0, lane));
  sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
  CHECK(block[15 - lane] == 7 - lane);
}

__attribute__((intel_reqd_sub_group_size(32))) kernel void partial_subgroup(global int* failed) {
  CHECK(get_sub_group_size() == 16 && get_max_sub_group_size() == 32);
}
#endif
