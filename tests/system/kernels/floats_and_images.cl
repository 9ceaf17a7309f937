// OpenCL's rules for floats, and images with literal and passed samplers.
#include "check.inc"

kernel void division_by_huge_numbers(global int* failed) {
  const float huge = 0x1p127f + ID * 0x1p120f;
  const float quotient = 0x1p126f / huge * (128 + ID);
  CHECK(quotient > 63.9999f && quotient < 64.0001f);
}

kernel void special_values_are_kept(global int* failed, global int* data) {
  const float infinity = as_float(0x7f800000 + data[0] - 1000);
  const float minus_zero = as_float(data[0] - 1000 + INT_MIN);
  CHECK(infinity * 0 != 0 && infinity - infinity != 0);
  CHECK(as_int(minus_zero + 0) == 0);
}

kernel void no_contraction(global int* failed, global int* data) {
#pragma OPENCL FP_CONTRACT OFF
  const float x = 1 + (data[ID] - ID - 999) * 0x1p-13f;
  CHECK(x * x - (1 + 0x1p-12f) == 0);
}

constant sampler_t bordered = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
constant sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;

float4 read_with(read_only image2d_t image, sampler_t sampler, float2 at) {
  return read_imagef(image, sampler, at);
}

kernel void images(global int* failed, read_only image2d_t image, sampler_t sampler) {
  const int2 at = (int2)(ID % 4, ID / 4);
  CHECK(all(read_imagef(image, at) == (float4)(at.x, at.y, 2, 1)));
  CHECK(read_imagef(image, sampler, at + 2).x == (at.x == 0 ? 2 : 3));
  CHECK(read_imagef(image, bordered, at - 1).z == (at.x == 0 || at.y == 0 ? 0 : 2));
  CHECK(read_with(image, sampler, convert_float2(at) + 0.9999f).y == at.y);
  CHECK(read_with(image, bordered, (float2)(-0.0001f, 1)).w == 0);
  CHECK(read_with(image, smooth, (float2)(1.5f, 0.125f)).x == 1.5f);
  CHECK(get_image_width(image) == 4 && get_image_dim(image).y == 5);
  CHECK(get_image_channel_order(image) == CLK_RGBA);
  CHECK(get_image_channel_data_type(image) == CLK_FLOAT);
}

#ifdef cl_intel_subgroups
__attribute__((intel_reqd_sub_group_size(8)))
kernel void block_reads(global int* failed, read_only image2d_t floats, read_only image2d_t bytes) {
  const uint lane = get_sub_group_local_id();
  const uint2 dwords = intel_sub_group_block_read2(floats, (int2)(16, 3));
  CHECK(as_float(dwords.y) == (lane % 4 == 0 ? 1 + lane / 4 : lane % 4 == 1 ? 4 : 4 - lane % 4));
  const uint4 rows = intel_sub_group_block_read4(bytes, (int2)(9, 2));
  CHECK(rows.x == (lane < 7 ? 0x5c5b5a59 + 0x04040404 * lane : 0x77777675) && rows.w == rows.z);
}

__attribute__((intel_reqd_sub_group_size(8)))
kernel void block_writes(global int* failed, write_only image2d_t bytes) {
  const uint2 rows = (uint2)(0, 0x00ff0000 + get_sub_group_local_id());
  intel_sub_group_block_write2(bytes, (int2)(12, 1), rows);
}

kernel void after_block_writes(global int* failed, read_only image2d_t bytes) {
  const int x = ITEM + 8;
  const int written = x % 4 == 0 ? x / 4 - 3 : x % 4 == 2 ? 255 : 0;
  CHECK(rint(255 * read_imagef(bytes, (int2)(x, 1)).x) == (x < 12 ? 40 + x : 0));
  CHECK(rint(255 * read_imagef(bytes, (int2)(x, 2)).x) == (x < 12 ? 80 + x : written));
  CHECK(rint(255 * read_imagef(bytes, (int2)(x, 3)).x) == 120 + x);
}
#endif
