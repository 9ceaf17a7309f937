// Replaces each sample by a weighted mean of itself and its neighbours, times `gain`.
static constant float kWeights[5] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};

kernel void smooth(global const float* samples, global float* result, int count, float gain) {
  const int i = (int)get_global_id(0);
  float sum = 0;
  if (i >= count) return;
  for (int tap = 0; tap < 5; ++tap) {
    sum += kWeights[tap] * samples[clamp(i + tap - 2, 0, count - 1)];
  }
  result[i] = gain * sum;
}
