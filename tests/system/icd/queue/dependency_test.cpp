// Each way in which one command can depend on another, with the least barrier that Vulkan allows.
// Two things judge them: the rules of `gensim --pedantic`, and the old data of `--stale-caches`.
#include <thread>

#include "tests/system/icd/harness/device_test.h"

namespace genvk::icd {
namespace {

using testing::ElementsAre;

constexpr VkPipelineStageFlags kCompute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
constexpr VkPipelineStageFlagBits kTransfer = VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr char kAddOne[] = "layout(binding = 0) buffer B { uint x; }; void main() { x += 1; }";

class Dependencies : public DeviceTest {
 protected:
  void depend(VkAccessFlags before, VkAccessFlags after, VkPipelineStageFlags stage = kCompute) {
    const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, before, after};
    vkCmdPipelineBarrier(commands, kCompute, stage, 0, 1, &barrier, 0, nullptr, 0, nullptr);
  }

  void dispatch(const std::string& glsl, const std::vector<TestBuffer>& buffers) {
    bind_shader(glsl, buffers);
    vkCmdDispatch(commands, 1, 1, 1);
  }

  /// Runs a shader with a new buffer `o` at binding 0, and `source` at binding 1.
  TestBuffer dispatch_with(VkDescriptorType type, const TestBuffer& source,
                           const std::string& glsl) {
    const TestBuffer out = make_buffer({0});
    VkBufferView view = make(vkCreateBufferView, vkDestroyBufferView,
                             {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                              .buffer = source.handle,
                              .format = VK_FORMAT_R32_UINT,
                              .range = VK_WHOLE_SIZE});
    const VkDescriptorBufferInfo whole = source.whole();
    const TestLayout layout = make_layout({{}, {type}});
    VkDescriptorSet set = make_set(layout, {out});
    write(set, 1, {.descriptorType = type, .pBufferInfo = &whole, .pTexelBufferView = &view});
    bind(make_pipeline(pipeline_info(layout, "layout(binding = 0) buffer O { uint o; };" + glsl)));
    bind(layout, set);
    vkCmdDispatch(commands, 1, 1, 1);
    return out;
  }

  TestBuffer fetch(const TestBuffer& source) {
    return dispatch_with(VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, source, R"(
      layout(binding = 1) uniform usamplerBuffer texels;
      void main() { o = texelFetch(texels, 0).x; })");
  }

  VkQueryPool make_timestamp() {
    VkQueryPool pool = make(vkCreateQueryPool, vkDestroyQueryPool,
                            {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                             .queryType = VK_QUERY_TYPE_TIMESTAMP,
                             .queryCount = 1});
    vkCmdResetQueryPool(commands, pool, 0, 1);
    return pool;
  }

  /// Records `body` into a secondary command buffer, and executes that.
  void in_secondary(const std::function<void()>& body) {
    VkCommandBuffer primary =
        std::exchange(commands, make_commands(VK_COMMAND_BUFFER_LEVEL_SECONDARY));
    body();
    check(vkEndCommandBuffer(commands));
    vkCmdExecuteCommands(primary, 1, &commands);
    commands = primary;
  }
};

TEST_F(Dependencies, OfAWriteOnAReadNeedNoAccessMask) {
  const TestBuffer data = make_buffer({4});
  const TestBuffer before = fetch(data);
  depend(0, 0);
  dispatch(kAddOne, {data});
  run();
  EXPECT_THAT(before.words(), ElementsAre(4));
  EXPECT_THAT(data.words(), ElementsAre(5));
}

/// Such a barrier asks for an invalidation, but for no flush.
TEST_F(Dependencies, ThatNameOnlyReadsAreLegalAfterUnrelatedWrites) {
  const TestBuffer data = make_buffer({4});
  dispatch(kAddOne, {data});
  depend(0, VK_ACCESS_SHADER_READ_BIT);
  const TestBuffer out = fetch(make_buffer({7}));
  run();
  EXPECT_THAT(data.words(), ElementsAre(5));
  EXPECT_THAT(out.words(), ElementsAre(7));
}

TEST_F(Dependencies, ReachTheSampler) {
  const TestBuffer data = make_buffer({4});
  dispatch(kAddOne, {data});
  depend(VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_SHADER_READ_BIT);
  const TestBuffer out = fetch(data);
  run();
  EXPECT_THAT(out.words(), ElementsAre(5));
}

TEST_F(Dependencies, ReachUniformBuffers) {
  const TestBuffer data = make_buffer({4, 0, 0, 0});
  dispatch(kAddOne, {data});
  depend(VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_UNIFORM_READ_BIT);
  const TestBuffer out = dispatch_with(VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, data, R"(
    layout(binding = 1) uniform U { uint u; };
    void main() { o = u; })");
  run();
  EXPECT_THAT(out.words(), ElementsAre(5));
}

TEST_F(Dependencies, PassBetweenTypedAndUntypedAccesses) {
  const TestBuffer data = make_buffer({4});
  for (int round = 0; round < 2; ++round) {
    dispatch_with(VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER, data, R"(
      layout(binding = 1, r32ui) uniform uimageBuffer texels;
      void main() { imageStore(texels, 0, imageLoad(texels, 0) * 2); })");
    depend(VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT);
    dispatch(kAddOne, {data});
    depend(VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT);
  }
  run();
  EXPECT_THAT(data.words(), ElementsAre(19));
}

TEST_F(Dependencies, ReachIndirectCountsAndTheShaderThatReadsThem) {
  const TestBuffer counts = make_buffer({2, 1, 1});
  const TestBuffer out = make_buffer({0});
  dispatch(kAddOne, {counts});
  depend(VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_INDIRECT_COMMAND_READ_BIT,
         VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT);
  bind_shader(R"(layout(binding = 0) buffer O { uint o; };
                 void main() { atomicAdd(o, gl_NumWorkGroups.x); })",
              {out});
  vkCmdDispatchIndirect(commands, counts.handle, 0);
  run();
  EXPECT_THAT(out.words(), ElementsAre(9));
}

TEST_F(Dependencies, CrossIntoAndOutOfASecondary) {
  const TestBuffer data = make_buffer({4});
  TestBuffer inside;
  dispatch(kAddOne, {data});
  in_secondary([&] {
    depend(VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_SHADER_READ_BIT);
    inside = fetch(data);
    depend(0, 0);
    dispatch(kAddOne, {data});
  });
  depend(VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_SHADER_READ_BIT);
  const TestBuffer after = fetch(data);
  run();
  EXPECT_THAT(inside.words(), ElementsAre(5));
  EXPECT_THAT(after.words(), ElementsAre(6));
}

/// A secondary that sets up no dispatch sends no flush of its own ahead of its first command.
TEST_F(Dependencies, OfQueriesCrossIntoAndOutOfASecondary) {
  VkQueryPool pool = make_timestamp();
  const TestBuffer copies = make_buffer({7, 7, 7, 7});
  const auto copy_to = [&](VkDeviceSize offset) {
    vkCmdCopyQueryPoolResults(commands, pool, 0, 1, copies.handle, offset, 8,
                              VK_QUERY_RESULT_WITH_AVAILABILITY_BIT);
  };
  vkCmdWriteTimestamp(commands, kTransfer, pool, 0);
  copy_to(0);
  in_secondary([&] {
    vkCmdResetQueryPool(commands, pool, 0, 1);
    vkCmdWriteTimestamp(commands, kTransfer, pool, 0);
    copy_to(8);
  });
  vkCmdResetQueryPool(commands, pool, 0, 1);
  run();
  EXPECT_THAT(copies.words(), ElementsAre(testing::_, 1, testing::_, 1));
}

TEST_F(Dependencies, OfQueriesNeedNoBarrier) {
  VkQueryPool pool = make_timestamp();
  const TestBuffer copies = make_buffer({7, 7, 7, 7});
  for (const VkDeviceSize offset : {0, 8}) {
    vkCmdWriteTimestamp(commands, kTransfer, pool, 0);
    vkCmdCopyQueryPoolResults(commands, pool, 0, 1, copies.handle, offset, 8,
                              VK_QUERY_RESULT_WITH_AVAILABILITY_BIT);
    vkCmdResetQueryPool(commands, pool, 0, 1);
  }
  run();
  EXPECT_THAT(copies.words(), ElementsAre(testing::_, 1, testing::_, 1));
}

TEST_F(Dependencies, OfAResetOnACopyOfInvocationsNeedNoBarrier) {
  if (features.features.pipelineStatisticsQuery == VK_FALSE) GTEST_SKIP() << "no statistics";
  VkQueryPool pool =
      make(vkCreateQueryPool, vkDestroyQueryPool,
           {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
            .queryType = VK_QUERY_TYPE_PIPELINE_STATISTICS,
            .queryCount = 1,
            .pipelineStatistics = VK_QUERY_PIPELINE_STATISTIC_COMPUTE_SHADER_INVOCATIONS_BIT});
  const TestBuffer copies = make_buffer({7, 7, 7, 7});
  const auto reset = [&] { vkCmdResetQueryPool(commands, pool, 0, 1); };
  const auto count_and_copy_to = [&](VkDeviceSize offset) {
    vkCmdBeginQuery(commands, pool, 0, 0);
    dispatch(kAddOne, {make_buffer({0})});
    vkCmdEndQuery(commands, pool, 0);
    vkCmdCopyQueryPoolResults(commands, pool, 0, 1, copies.handle, offset, 8,
                              VK_QUERY_RESULT_WITH_AVAILABILITY_BIT);
  };
  reset();
  count_and_copy_to(0);
  reset();
  count_and_copy_to(8);
  in_secondary(reset);
  run();
  EXPECT_THAT(copies.words(), ElementsAre(1, 1, 1, 1));
}

using HostMistake = Dependencies;

/// What this test must give is the simulator's message.
TEST_F(HostMistake, OfLeavingOutABarrierIsNamed) {
  const TestBuffer data = make_buffer({4});
  dispatch(kAddOne, {data});
  dispatch(kAddOne, {data});
  EXPECT_THROW(run(), std::exception);
}

/// These run with `--stale-caches` alone, where no rule stops a mistake before it gives old data.
using HostMistakeOnCaches = Dependencies;

TEST_F(HostMistakeOnCaches, AWriteStaysInTheDataCacheUntilAFlush) {
  const TestBuffer data = make_buffer({4});
  dispatch(kAddOne, {data});
  depend(0, 0);
  const TestBuffer out = fetch(data);
  run();
  EXPECT_THAT(out.words(), ElementsAre(4));
  EXPECT_THAT(data.words(), ElementsAre(5));
}

TEST_F(HostMistakeOnCaches, ALineStaysInTheTextureCacheUntilAnInvalidation) {
  const TestBuffer data = make_buffer({4});
  fetch(data);
  depend(0, 0);
  dispatch(kAddOne, {data});
  depend(VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT, VK_PIPELINE_STAGE_HOST_BIT);
  const TestBuffer out = fetch(data);
  run();
  EXPECT_THAT(out.words(), ElementsAre(4));
}

/// A long second dispatch keeps the batch from ending, which would flush everything.
TEST_F(Dependencies, ReachAHostThatPollsAnEvent) {
  VkEvent event = make(vkCreateEvent, vkDestroyEvent, {VK_STRUCTURE_TYPE_EVENT_CREATE_INFO});
  const TestBuffer data = make_buffer({4});
  dispatch(kAddOne, {data});
  depend(VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT, VK_PIPELINE_STAGE_HOST_BIT);
  vkCmdSetEvent(commands, event, kCompute);
  dispatch(R"(layout(binding = 0) buffer B { uint x; };
              void main() { for (uint i = 0; i < 20000; ++i) atomicAdd(x, i); })",
           {make_buffer({0})});
  end();
  submit();
  while (vkGetEventStatus(device, event) == VK_EVENT_RESET) std::this_thread::yield();
  EXPECT_THAT(data.words(), ElementsAre(5));
  check(vkQueueWaitIdle(queue));
}

using BatchForTheHost = Dependencies;

/// The test above depends on when the host looks, so this also reads the batch.
TEST_F(BatchForTheHost, FlushesBeforeItSetsAnEvent) {
  VkEvent event = make(vkCreateEvent, vkDestroyEvent, {VK_STRUCTURE_TYPE_EVENT_CREATE_INFO});
  dispatch(kAddOne, {make_buffer({0})});
  depend(VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT, VK_PIPELINE_STAGE_HOST_BIT);
  vkCmdSetEvent(commands, event, kCompute);
  testing::internal::CaptureStderr();
  end();
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::ContainsRegex("GPGPU_WALKER.*data_cache_flush.*MI_STORE_DATA_IMM"));
}

/// This runs with `--preempt` too.
using HostMistakeUnderPreemption = Dependencies;

TEST_F(HostMistakeUnderPreemption, IsHiddenWhenAnotherProgramEmptiesTheCaches) {
  const TestBuffer data = make_buffer({4});
  dispatch(kAddOne, {data});
  depend(0, 0);
  const TestBuffer out = fetch(data);
  run();
  EXPECT_THAT(out.words(), ElementsAre(5));
}

}  // namespace
}  // namespace genvk::icd
