// Work that the driver cuts into several batches, so that the kernel does not reset the GPU.
#include <algorithm>
#include <array>

#include "tests/system/icd/harness/device_test.h"

namespace genvk::icd {
namespace {

using testing::Each;

class Timed : public DeviceTest {
 protected:
  /// Records into a new command buffer, runs it, and gives the GPU's time in milliseconds.
  double run_timed(const std::function<void()>& record) {
    VkQueryPool times = make(vkCreateQueryPool, vkDestroyQueryPool,
                             {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                              .queryType = VK_QUERY_TYPE_TIMESTAMP,
                              .queryCount = 2});
    commands = make_commands();
    vkCmdResetQueryPool(commands, times, 0, 2);
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, times, 0);
    record();
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, times, 1);
    run();
    std::array<uint64_t, 2> ticks{};
    check(vkGetQueryPoolResults(device, times, 0, 2, sizeof ticks, ticks.data(), sizeof ticks[0],
                                VK_QUERY_RESULT_64_BIT));
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(physical, &properties);
    return static_cast<double>(ticks[1] - ticks[0]) * properties.limits.timestampPeriod / 1e6;
  }
};

/// Runs with the kernel's limits divided by 1,000. The longest of them is then 20 ms.
class LongJob : public Timed {};

TEST_F(LongJob, ThatFillsTheGpuFor60MillisecondsEndsWithTheRightResult) {
  // Each lane reads a cache line of its own, so the simulator has little to do for each cycle.
  constexpr uint32_t kLines = 1 << 17;
  constexpr uint32_t kGroups = 40000;
  const TestBuffer sums = make_buffer(Words(kGroups));
  const double milliseconds = run_timed([&] {
    bind_shader(R"(
      layout(local_size_x = 64) in;
      layout(binding = 0) buffer Sums { uint sums[]; };
      layout(binding = 1) readonly buffer Lines { uint lines[]; };
      void main() {
        uint sum = 0;
        for (uint i = 0; i < 12; ++i)
          sum += lines[(gl_GlobalInvocationID.x * 12 + i) % 131072 * 16];
        atomicAdd(sums[gl_WorkGroupID.x], sum);
      })",
                {sums, make_buffer(Words(size_t{16} * kLines, 3))});
    vkCmdDispatch(commands, kGroups, 1, 1);
  });
  EXPECT_THAT(sums.words(), Each(64 * 12 * 3));
  EXPECT_GE(milliseconds, 60);
}

/// The parameters are where the loop's count comes from, and whether the dispatch is indirect.
class LongLoop : public Timed, public testing::WithParamInterface<std::tuple<std::string, bool>> {
 protected:
  /// A division keeps the GPU long and the simulator little.
  VkPipeline make_loop(const TestLayout& layout, uint32_t literal) {
    return make_pipeline(pipeline_info(layout, "const uint literal = " + std::to_string(literal) +
                                                   ";\n#define COUNT " + std::get<0>(GetParam()) +
                                                   R"(
      layout(local_size_x = 16) in;
      layout(binding = 0) buffer Data { uvec3 groups; uint loaded; uint results[]; };
      layout(push_constant) uniform Arguments { uint pushed, divisor; };
      void main() {
        const uint count = COUNT;
        uint x = gl_GlobalInvocationID.x;
        for (uint i = 0; i < count; ++i) x += i / (divisor + (x >> 31));
        results[gl_GlobalInvocationID.x] = x - gl_GlobalInvocationID.x;
      })"));
  }
};

TEST_P(LongLoop, EndsThoughTheSamePipelineWasQuickBefore) {
  constexpr uint32_t kMostGroups = 3600;
  const auto& [source, is_indirect] = GetParam();
  const TestLayout layout = make_layout({{}});
  const TestBuffer data = make_buffer(Words(4 + 16 * kMostGroups));
  VkDescriptorSet set = make_set(layout, {data});
  VkPipeline pipeline = VK_NULL_HANDLE;
  double milliseconds = 0;
  for (const uint32_t count : {1, 1, 30, 1, 1000}) {
    if (pipeline == VK_NULL_HANDLE || source == "literal") pipeline = make_loop(layout, count);
    std::ranges::copy(Words{kMostGroups, 1, 1, count}, data.data());
    milliseconds = run_timed([&, is_indirect = is_indirect] {
      bind(pipeline);
      bind(layout, set);
      push(layout, {count, 1});
      if (is_indirect) return vkCmdDispatchIndirect(commands, data.handle, 0);
      vkCmdDispatch(commands, kMostGroups, 1, 1);
    });
    const Words words = data.words();
    ASSERT_THAT(Words(words.begin() + 4, words.end()), Each(count * (count - 1) / 2));
  }
  EXPECT_GE(milliseconds, 2.5) << "it would fit in a heartbeat";
}

INSTANTIATE_TEST_SUITE_P(LongJob, LongLoop,
                         testing::Combine(testing::Values("literal", "pushed", "loaded"),
                                          testing::Bool()));

/// The first half of the grid leaves its loop at once.
TEST_F(LongJob, EndsThoughItsFirstWorkgroupsWereQuick) {
  constexpr uint32_t kGroups = 2048;
  const TestBuffer counts = make_buffer(Words(size_t{16} * kGroups));
  std::ranges::fill(std::span(counts.data(), size_t{16} * kGroups).last(8 * kGroups), 3000);
  run_timed([&] {
    const TestLayout layout = bind_shader(R"(
      layout(local_size_x = 16) in;
      layout(binding = 0) buffer Counts { uint counts[]; };
      layout(push_constant) uniform Arguments { uint most, divisor; };
      void main() {
        const uint count = counts[gl_GlobalInvocationID.x];
        uint x = 0;
        for (uint i = 0; i < most && x < count; ++i) x += 1 / (divisor + (x >> 31));
        counts[gl_GlobalInvocationID.x] = x - count + 1;
      })",
                                          {counts});
    push(layout, {3000, 1});
    vkCmdDispatch(commands, kGroups, 1, 1);
  });
  EXPECT_THAT(counts.words(), Each(1));
}

/// Runs with the kernel's limits divided by 100, so that a batch holds many quick waves. A Gen9
/// walker may then last 6.4 ms.
class LongTail : public Timed {};

TEST_F(LongTail, EndsThoughItsBatchOutlastsThePreemptionTimeout) {
  constexpr uint32_t kQuickGroups = 12000;
  constexpr uint32_t kSlowGroups = 1000;
  const TestBuffer counts = make_buffer(Words(kQuickGroups + kSlowGroups));
  std::fill_n(counts.data() + kQuickGroups, kSlowGroups, 8000);
  const double milliseconds = run_timed([&] {
    const TestLayout layout = bind_shader(R"(
      layout(local_size_x = 16) in;
      layout(binding = 0) buffer Counts { uint counts[]; };
      layout(push_constant) uniform Arguments { uint divisor; };
      void main() {
        const uint count = counts[gl_WorkGroupID.x];
        uint x = gl_LocalInvocationIndex;
        for (uint i = 0; i < count; ++i) x += 1 / (divisor + (x >> 31));
        if (gl_LocalInvocationIndex == 0) counts[gl_WorkGroupID.x] = x - count + 1;
      })",
                                          {counts});
    push(layout, {1});
    vkCmdDispatch(commands, kQuickGroups + kSlowGroups, 1, 1);
  });
  EXPECT_THAT(counts.words(), Each(1));
  EXPECT_GE(milliseconds, 2 * 6.4);
}

/// Runs under LongJob's limits, in a process of its own, since gensim reports the reset.
class LongWorkgroup : public DeviceTest {
 protected:
  LongWorkgroup() { validate = false; }
};

TEST_F(LongWorkgroup, LosesTheDeviceAndNamesTheKernelsSetting) {
  bind_shader(R"(
    layout(binding = 0) buffer Data { uint count; };
    void main() {
      uint x = 1;
      for (uint i = count; i != 0; --i) x = x * x + i;
      count = x;
    })",
              {make_buffer({2'000'000})});
  vkCmdDispatch(commands, 1, 1, 1);
  end();
  testing::internal::CaptureStderr();
  submit();
  EXPECT_EQ(vkQueueWaitIdle(queue), VK_ERROR_DEVICE_LOST);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::ContainsRegex("workgroups ran longer than /sys/class/drm/card0/engine/rcs0/"
                                     "(heartbeat_interval|preempt_timeout)_ms allows"));
}

/// Runs in modelled time under the kernel's own limits, which this work is far from.
class ShortJob : public Timed {
 protected:
  /// The time of the dispatches, once they have run before. The loop ends within four iterations.
  double time_with(const std::string& bound, uint32_t dispatches, uint32_t groups) {
    const TestLayout layout = make_layout({{}});
    VkDescriptorSet set = make_set(layout, {make_buffer(Words(size_t{64} * groups))});
    VkPipeline pipeline = make_pipeline(pipeline_info(layout, "#define BOUND " + bound + R"(
      layout(local_size_x = 64) in;
      layout(binding = 0) buffer Data { uint steps[]; };
      layout(push_constant) uniform Arguments { uint pushed; };
      void main() {
        uint i = 0;
        while (i < BOUND && (gl_GlobalInvocationID.x + i) % 4 != 0) ++i;
        steps[gl_GlobalInvocationID.x] = i;
      })"));
    const auto record = [&] {
      bind(pipeline);
      bind(layout, set);
      push(layout, {100});
      for (uint32_t i = 0; i < dispatches; ++i) {
        vkCmdDispatch(commands, groups, 1, 1);
        barrier();
      }
    };
    run_timed(record);
    return run_timed(record);
  }
};

TEST_F(ShortJob, IsNotSlowedByABoundThatItNeverReaches) {
  EXPECT_LT(time_with("1000000000", 1, 8192), 1.05 * time_with("100", 1, 8192));
  EXPECT_LT(time_with("1000000000", 20, 256), 1.05 * time_with("100", 20, 256));
}

/// Its loop never runs, but makes the driver expect long work.
class Splitting : public DeviceTest {
 protected:
  /// Binds a shader that adds 1 for each workgroup, whose ids start at `base`.
  void bind_counter(const TestBuffer& visits, const std::string& base) {
    bind_shader("const uvec3 base = uvec3(" + base + R"();
      layout(binding = 0) buffer Visits { uint visits[]; };
      layout(binding = 1) buffer Never { uint never; };
      void main() {
        const uvec3 id = gl_WorkGroupID - base, n = gl_NumWorkGroups;
        const uint at = (id.z * n.y + id.y) * n.x + id.x;
        for (uint i = 0; i < never; ++i) for (uint k = 0; k < 1000; ++k) visits[k] += i;
        visits[at] += 1;
      })",
                {visits, make_buffer({0})}, VK_PIPELINE_CREATE_DISPATCH_BASE_BIT);
  }

  void count_visits(const TestBuffer& visits, uint32_t x, uint32_t y, uint32_t z) {
    bind_counter(visits, "5, 6, 7");
    vkCmdDispatchBase(commands, 5, 6, 7, x, y, z);
    barrier();
  }
};

TEST_F(Splitting, CutsIndirectDispatchesWhoseCountsTheGpuWrites) {
  const TestBuffer visits = make_buffer(Words(900));
  const TestBuffer counts = make_buffer(Words(3));
  bind_counter(visits, "0");
  for (const Words& shape : {Words{900, 1, 1}, {7, 0, 9}, {3, 30, 10}, {0, 1, 1}, {1, 1, 900}}) {
    vkCmdUpdateBuffer(commands, counts.handle, 0, counts.bytes.size(), shape.data());
    barrier();
    vkCmdDispatchIndirect(commands, counts.handle, 0);
    barrier();
  }
  run();
  EXPECT_THAT(visits.words(), Each(3));
}

TEST_F(Splitting, GivesEachOfARunOfIndirectDispatchesItsOwnCounts) {
  const TestBuffer seen = make_buffer(Words(8));
  const TestBuffer counts = make_buffer({2, 1, 1, 5, 1, 0, 7, 3, 1, 3, 1, 1});
  VkCommandBuffer primary =
      std::exchange(commands, make_commands(VK_COMMAND_BUFFER_LEVEL_SECONDARY));
  bind_shader(R"(
    layout(binding = 0) buffer Seen { uint seen[]; };
    void main() { atomicAdd(seen[gl_NumWorkGroups.x], 1); })",
              {seen});
  for (VkDeviceSize i = 0; i < 4; ++i) vkCmdDispatchIndirect(commands, counts.handle, 12 * i);
  vkCmdDispatch(commands, 4, 1, 1);
  check(vkEndCommandBuffer(commands));
  VkCommandBuffer secondary = std::exchange(commands, primary);
  vkCmdExecuteCommands(commands, 1, &secondary);
  barrier();
  vkCmdFillBuffer(commands, counts.handle, 0, 4, 6);
  barrier();
  vkCmdExecuteCommands(commands, 1, &secondary);
  run();
  EXPECT_THAT(seen.words(), testing::ElementsAre(0, 0, 2, 6, 8, 0, 6, 42));
}

/// On Gen9 the second dispatch shares its batch with the first, and is cut into walkers.
TEST_F(Splitting, LetsTheWorkgroupsOfALaterDispatchWriteOneWord) {
  const TestBuffer words = make_buffer({0, 0, 0});
  bind_shader(R"(
    layout(binding = 0) buffer Words { uint never, flag, visits; };
    void main() {
      for (uint i = 0; i < never; ++i) atomicAdd(visits, i);
      flag = 1;
      atomicAdd(visits, 1);
    })",
              {words});
  vkCmdDispatch(commands, 1, 1, 1);
  barrier();
  vkCmdDispatch(commands, 25, 10, 3);
  barrier();
  vkCmdDispatch(commands, 2, 1, 1);
  run();
  EXPECT_THAT(words.words(), testing::ElementsAre(0, 1, 753));
}

TEST_F(Splitting, RunsEachWorkgroupOfEveryShapeOnce) {
  const TestBuffer visits = make_buffer(Words(1500));
  count_visits(visits, 1500, 1, 1);
  count_visits(visits, 250, 3, 2);
  count_visits(visits, 25, 30, 2);
  count_visits(visits, 5, 4, 75);
  run();
  EXPECT_THAT(visits.words(), Each(4));
}

TEST_F(Splitting, KeepsTheCutsOfASecondaryAndTheOrderOfSubmissions) {
  const TestBuffer visits = make_buffer(Words(700));
  VkCommandBuffer primary =
      std::exchange(commands, make_commands(VK_COMMAND_BUFFER_LEVEL_SECONDARY));
  count_visits(visits, 700, 1, 1);
  check(vkEndCommandBuffer(commands));
  VkCommandBuffer secondary = std::exchange(commands, primary);
  vkCmdExecuteCommands(commands, 1, &secondary);
  count_visits(visits, 7, 100, 1);
  vkCmdExecuteCommands(commands, 1, &secondary);
  end();

  VkFence last = make_fence();
  submit();
  submit();
  submit(last);
  check(vkWaitForFences(device, 1, &last, VK_TRUE, UINT64_MAX));
  EXPECT_THAT(visits.words(), Each(9));
}

}  // namespace
}  // namespace genvk::icd
