#include "device/kernel/cost_model.h"

#include <gtest/gtest.h>

namespace genvk::device {
namespace {

/// One SIMD16 thread for each workgroup, and a loop whose count depends on memory.
abi::Kernel looping_kernel() {
  return {.interface = {.local_size = {16, 1, 1}},
          .simd_width = 16,
          .work = {.terms = {{abi::WorkTerm::Kind::Constant, 999}}, .is_data_dependent = true}};
}

const hw::Gpu& skylake() { return *hw::find_gpu("skl"); }

TEST(CostModel, ChargesAWholeWaveForFewerWorkgroups) {
  const CostModel model(skylake(), looping_kernel());
  const uint64_t wave = model.groups_per_wave();
  EXPECT_EQ(wave, skylake().max_threads());
  EXPECT_EQ(model.nominal_time(999, 1), model.nominal_time(999, wave));
  EXPECT_EQ(model.nominal_time(999, 3 * wave), 3 * model.nominal_time(999, wave));
  EXPECT_EQ(model.nominal_time(999, 0), Duration{});
}

TEST(CostModel, FitsFewerWorkgroupsIntoAWaveIfTheyUseSharedMemory) {
  abi::Kernel kernel = looping_kernel();
  kernel.interface.shared_bytes = 32 << 10;
  EXPECT_EQ(CostModel(skylake(), kernel).groups_per_wave(), 2 * skylake().topology.subslices());
}

TEST(CostModel, PutsNoMoreIntoAWaveThanRunAtOnce) {
  abi::Kernel kernel = looping_kernel();
  kernel.interface.local_size = {256, 1, 1};  // 16 threads, and a subslice runs 56.
  EXPECT_EQ(CostModel(skylake(), kernel).groups_per_wave(), 10);
  kernel.uses_barrier = true;
  EXPECT_EQ(CostModel(skylake(), kernel).groups_per_wave(), 9);
  kernel.interface.shared_bytes = 17 << 10;  // The hardware rounds this up to 32 KiB.
  EXPECT_EQ(CostModel(skylake(), kernel).groups_per_wave(), 6);
}

TEST(CostModel, KeepsAWaveTogetherIfItsWorkgroupsMayWaitForEachOther) {
  abi::Kernel kernel = looping_kernel();
  EXPECT_EQ(CostModel(skylake(), kernel).min_groups(), skylake().topology.eus());
  kernel.work.may_spin = true;
  EXPECT_EQ(CostModel(skylake(), kernel).min_groups(), skylake().max_threads());
}

TEST(CostModel, TrustsASlowMeasurementButNotAFastOne) {
  const Duration nominal(1e8);
  CostModel slow(skylake(), looping_kernel());
  slow.learn(nominal, nominal, 3 * nominal);
  EXPECT_DOUBLE_EQ(slow.conservative(nominal).count(), 3e8);

  CostModel fast(skylake(), looping_kernel());
  fast.learn(nominal, nominal, Duration(1e3));
  EXPECT_DOUBLE_EQ(fast.expected(nominal).count(), 1e3);
  EXPECT_DOUBLE_EQ(fast.conservative(nominal).count(), 4096e3);
}

}  // namespace
}  // namespace genvk::device
