// Each kernel runs 256 work items in groups of 64, over 256 inputs and 256 zeroed outputs.
#define GROUP 64

kernel void arithmetic(global const uint* in, global uint* out) {
  const uint x = in[get_global_id(0)];
  out[get_global_id(0)] = (x * 2654435761u + mul_hi(x, x)) ^ rotate(x, 7u) ^ (clz(x) + popcount(x));
}

kernel void division(global const uint* in, global uint* out) {
  const int i = get_global_id(0);
  out[i] = in[i] / (i + 1) + (int)in[i] % (i + 3);
}

kernel void wide_integers(global const uint* in, global uint* out) {
  const int i = get_global_id(0);
  const ulong product = ((ulong)in[i] << 20 | i) * 0x9e3779b97f4a7c15ul + in[255 - i];
  out[i] = (product >> (i % 64)) + product / (in[i] | 1);
}

kernel void narrow_integers(global const uchar* in, global ushort* out) {
  const int i = get_global_id(0);
  out[2 * i] = add_sat(in[4 * i], in[4 * i + 3]);
  out[2 * i + 1] = (char)in[4 * i + 1] * in[4 * i + 2];
}

kernel void floats(global const uint* in, global float* out) {
  const float x = in[get_global_id(0)] % 1000 + 1;
  out[get_global_id(0)] = sqrt(x) + sin(x) * exp(x / 1000) + log(x);
}

kernel void collatz(global const uint* in, global uint* out) {
  uint steps = 0;
  for (uint n = in[get_global_id(0)] % 1000 + 1; n != 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  out[get_global_id(0)] = steps;
}

kernel void nested_exits(global const uint* in, global uint* out) {
  const int i = get_global_id(0);
  if (i % 7 == 0) return;
  for (int row = 0; row < i % 11; ++row) {
    if (in[row] % 3 == i % 3) continue;
    for (int column = row; column < 256; ++column) {
      if ((in[column] + i) % 5 == 0) break;
      out[i] += in[column];
    }
  }
}

kernel void private_array(global const uint* in, global uint* out) {
  const int i = get_global_id(0);
  uint counts[100] = {0};
  for (int k = 0; k <= i; ++k) counts[in[k] % 100] += k;
  out[i] = counts[in[i] % 100];
}

kernel void prefix_sum(global const uint* in, global uint* out) {
  local uint sums[GROUP];
  const int lane = get_local_id(0);
  sums[lane] = in[get_global_id(0)];
  for (int step = 1; step < GROUP; step *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint before = lane >= step ? sums[lane - step] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[lane] += before;
  }
  out[get_global_id(0)] = sums[lane];
}

kernel void bitonic_sort(global const uint* in, global uint* out) {
  local uint keys[GROUP];
  const int lane = get_local_id(0);
  keys[lane] = in[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int run = 2; run <= GROUP; run *= 2) {
    for (int step = run / 2; step > 0; step /= 2) {
      const int other = lane ^ step;
      if (other > lane && (keys[lane] > keys[other]) == ((lane & run) == 0)) {
        const uint key = keys[lane];
        keys[lane] = keys[other];
        keys[other] = key;
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }
  out[get_global_id(0)] = keys[lane];
}

kernel void histogram(global const uint* in, global uint* out) {
  local uint bins[GROUP];
  const int lane = get_local_id(0);
  bins[lane] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_inc(&bins[in[get_global_id(0)] % GROUP]);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&out[lane], bins[lane]);
}

kernel void global_atomics(global const uint* in, global uint* out) {
  const uint x = in[get_global_id(0)];
  atomic_max(&out[0], x);
  atomic_xor(&out[1], x);
  atomic_min((global int*)&out[2], (int)x);
  uint seen = 0;
  for (uint found; (found = atomic_cmpxchg(&out[3], seen, seen + x)) != seen;) seen = found;
}

kernel void transpose(global const uint4* in, global uint* out) {
  const int i = get_global_id(0);
  if (i >= 64) return;
  const uint4 row = in[i];
  out[i] = row.x;
  out[i + 64] = row.y;
  out[i + 128] = row.z;
  out[i + 192] = row.w;
}

// Intel's compiler keeps this array in registers, and writes it with `smov`.
kernel void register_array(global const uint* in, global uint* out) {
  const int i = get_global_id(0);
  uint slots[4] = {1, 2, 3, 4};
  for (int k = 0; k < 3; ++k) slots[in[(i + k) % 256] % 4] += i + k;
  out[i] = slots[0] + 3 * slots[1] + 5 * slots[2] + 7 * slots[3];
}

// Intel's compiler makes the pair's two addresses by moving a vector immediate to dwords.
kernel void shared_pair(global const uint* in, global uint* out) {
  local uint2 pair;
  if (get_local_id(0) == 0) pair = (uint2)(in[get_group_id(0)], in[9]);
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint2 both = pair;
  out[get_global_id(0)] = both.x * get_local_id(0) + both.y;
}

// Intel's compiler widens the local ids in place here, so one half overwrites the other's source.
kernel void eight_functions(global const uint* in, global float* out) {
  const uint i = get_global_id(0);
  const float x = (in[i] % 1000 + 1) / 500.0f;
  out[i] = sin(x) + cos(x) + exp(x) + log(x + 2) + pow(x, 1.5f) + rsqrt(x) + tanh(x) +
           atan2(x, 0.75f);
}

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
kernel void doubles(global const uint* in, global uint* out) {
  const int i = get_global_id(0);
  out[i] = as_uint2(sqrt((double)in[i]) / (i + 3)).x;
}
#endif
