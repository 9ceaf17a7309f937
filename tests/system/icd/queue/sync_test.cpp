// Fences, semaphores, events and queries, and the loss of the device.
#include <thread>
#include <utility>

#include "tests/system/icd/harness/device_test.h"

namespace genvk::icd {
namespace {

using testing::ElementsAre;

constexpr uint64_t kMillisecond = 1'000'000;
constexpr auto kInvocations = VK_QUERY_PIPELINE_STATISTIC_COMPUTE_SHADER_INVOCATIONS_BIT;

class Sync : public DeviceTest {
 protected:
  VkSemaphore make_semaphore(VkSemaphoreType type, uint64_t value = 0) {
    const VkSemaphoreTypeCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                         type, value};
    return make(vkCreateSemaphore, vkDestroySemaphore,
                {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &info});
  }

  struct Point {
    VkSemaphore semaphore;
    uint64_t value;
  };

  /// `work` may be null.
  void submit_between(Point wait, VkCommandBuffer work, Point signal, VkFence fence = nullptr) {
    const auto info_of = [](Point point) {
      return VkSemaphoreSubmitInfo{VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO, nullptr,
                                   point.semaphore, point.value,
                                   VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT};
    };
    const VkSemaphoreSubmitInfo points[] = {info_of(wait), info_of(signal)};
    const VkCommandBufferSubmitInfo buffer{VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, nullptr,
                                           work};
    const VkSubmitInfo2 info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO_2,
                             .waitSemaphoreInfoCount = 1,
                             .pWaitSemaphoreInfos = &points[0],
                             .commandBufferInfoCount = work != nullptr ? 1U : 0U,
                             .pCommandBufferInfos = &buffer,
                             .signalSemaphoreInfoCount = 1,
                             .pSignalSemaphoreInfos = &points[1]};
    check(DEVICE_FUNCTION(vkQueueSubmit2KHR)(queue, 1, &info, fence));
  }

  void signal(Point point) {
    const VkSemaphoreSignalInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr,
                                     point.semaphore, point.value};
    check(vkSignalSemaphore(device, &info));
  }

  VkResult wait(Point point, uint64_t timeout) {
    const VkSemaphoreWaitInfo info{
        VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &point.semaphore, &point.value};
    return vkWaitSemaphores(device, &info, timeout);
  }

  uint64_t value_of(VkSemaphore semaphore) {
    uint64_t value = 0;
    check(vkGetSemaphoreCounterValue(device, semaphore, &value));
    return value;
  }

  VkQueryPool make_invocation_queries(uint32_t count) {
    return make(vkCreateQueryPool, vkDestroyQueryPool,
                {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                 .queryType = VK_QUERY_TYPE_PIPELINE_STATISTICS,
                 .queryCount = count,
                 .pipelineStatistics = kInvocations});
  }

  /// Records a dispatch of 40 invocations that each add 1 to the buffer.
  TestBuffer record_counting() {
    const TestBuffer out = make_buffer({0});
    bind_shader(R"(
      layout(local_size_x = 20) in;
      layout(binding = 0) buffer Output { uint total; };
      void main() { atomicAdd(total, 1); })",
                {out});
    vkCmdDispatch(commands, 2, 1, 1);
    return out;
  }
};

TEST_F(Sync, AFenceFollowsItsSubmissionAndItsReset) {
  const TestBuffer out = record_counting();
  end();
  const VkFence fences[] = {make_fence(), make_fence()};
  EXPECT_EQ(vkWaitForFences(device, 2, fences, VK_FALSE, kMillisecond), VK_TIMEOUT);
  for (uint32_t round = 1; round <= 2; ++round) {
    submit(fences[1]);
    EXPECT_EQ(vkWaitForFences(device, 2, fences, VK_FALSE, UINT64_MAX), VK_SUCCESS);
    EXPECT_EQ(out.data()[0], 40 * round);
    EXPECT_EQ(vkWaitForFences(device, 2, fences, VK_TRUE, kMillisecond), VK_TIMEOUT);
    EXPECT_EQ(vkGetFenceStatus(device, fences[1]), VK_SUCCESS);
    check(vkResetFences(device, 1, &fences[1]));
    EXPECT_EQ(vkGetFenceStatus(device, fences[1]), VK_NOT_READY);
  }
}

TEST_F(Sync, AnEmptySubmissionEndsAfterAllThatCameBefore) {
  const TestBuffer out = record_counting();
  end();
  for (int i = 0; i < 100; ++i) submit();
  VkFence fence = make_fence();
  check(vkQueueSubmit(queue, 0, nullptr, fence));
  check(vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX));
  EXPECT_EQ(out.data()[0], 4000);
}

TEST_F(Sync, AWaitBeforeItsSignalHoldsBackAllLaterWork) {
  const TestBuffer out = record_counting();
  end();
  VkSemaphore gate = make_semaphore(VK_SEMAPHORE_TYPE_TIMELINE, 1);
  VkSemaphore link = make_semaphore(VK_SEMAPHORE_TYPE_BINARY);
  VkSemaphore done = make_semaphore(VK_SEMAPHORE_TYPE_TIMELINE);
  VkFence fence = make_fence();
  // A binary semaphore may be awaited only if nothing still holds its signal back.
  submit_between({gate, 1}, nullptr, {link, 0});
  submit_between({gate, 5}, commands, {done, 1});
  submit_between({link, 0}, nullptr, {done, 2});
  submit_between({done, 2}, commands, {done, 7}, fence);

  signal({gate, 4});
  EXPECT_EQ(wait({done, 1}, 20 * kMillisecond), VK_TIMEOUT);
  EXPECT_EQ(vkGetFenceStatus(device, fence), VK_NOT_READY);
  EXPECT_EQ(value_of(done), 0);
  EXPECT_EQ(out.data()[0], 0);

  const std::jthread other([&] { signal({gate, 5}); });
  EXPECT_EQ(wait({done, 3}, UINT64_MAX), VK_SUCCESS);
  EXPECT_EQ(value_of(done), 7);
  EXPECT_EQ(out.data()[0], 80);
  check(vkDeviceWaitIdle(device));
}

TEST_F(Sync, EventsOrderWorkAndShowOnTheHost) {
  const VkEventCreateInfo info{VK_STRUCTURE_TYPE_EVENT_CREATE_INFO};
  VkEvent filled = make(vkCreateEvent, vkDestroyEvent, info);
  VkEvent cleared = make(vkCreateEvent, vkDestroyEvent, info);
  check(vkSetEvent(device, cleared));
  EXPECT_EQ(vkGetEventStatus(device, filled), VK_EVENT_RESET);
  EXPECT_EQ(vkGetEventStatus(device, cleared), VK_EVENT_SET);

  const TestBuffer data = make_buffer(Words(2));
  constexpr VkPipelineStageFlags kStage = VK_PIPELINE_STAGE_TRANSFER_BIT;
  const VkMemoryBarrier written{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_TRANSFER_READ_BIT};
  const VkBufferCopy region{0, 4, 4};
  vkCmdFillBuffer(commands, data.handle, 0, 4, 9);
  vkCmdSetEvent(commands, filled, kStage);
  vkCmdWaitEvents(commands, 1, &filled, kStage, kStage, 1, &written, 0, nullptr, 0, nullptr);
  vkCmdCopyBuffer(commands, data.handle, data.handle, 1, &region);
  vkCmdResetEvent(commands, cleared, kStage);
  run();
  EXPECT_THAT(data.words(), ElementsAre(9, 9));
  EXPECT_EQ(vkGetEventStatus(device, filled), VK_EVENT_SET);
  EXPECT_EQ(vkGetEventStatus(device, cleared), VK_EVENT_RESET);
}

TEST_F(Sync, TimestampsRiseAndAreCopiedWithTheirAvailability) {
  VkQueryPool pool = make(vkCreateQueryPool, vkDestroyQueryPool,
                          {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                           .queryType = VK_QUERY_TYPE_TIMESTAMP,
                           .queryCount = 3});
  constexpr VkQueryResultFlags kFlags =
      VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WITH_AVAILABILITY_BIT;
  const TestBuffer copy = make_buffer(Words(12, 5));
  vkCmdResetQueryPool(commands, pool, 0, 3);
  vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, pool, 0);
  record_counting();
  vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool, 1);
  vkCmdCopyQueryPoolResults(commands, pool, 0, 3, copy.handle, 0, 16, kFlags);
  end();
  submit();

  uint64_t times[2] = {};
  check(vkGetQueryPoolResults(device, pool, 0, 2, sizeof times, times, 8,
                              VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
  EXPECT_LT(times[0], times[1]);
  check(vkQueueWaitIdle(queue));
  Words host(12, 5);
  EXPECT_EQ(vkGetQueryPoolResults(device, pool, 0, 3, 48, host.data(), 16, kFlags), VK_NOT_READY);
  EXPECT_THAT(host, ElementsAre(times[0] & ~0U, times[0] >> 32, 1, 0, times[1] & ~0U,
                                times[1] >> 32, 1, 0, 5, 5, 0, 0));
  EXPECT_EQ(copy.words(), host);

  vkResetQueryPool(device, pool, 0, 1);
  EXPECT_EQ(vkGetQueryPoolResults(device, pool, 0, 1, 4, host.data(), 4, 0), VK_NOT_READY);
}

TEST_F(Sync, AQueryCountsTheInvocationsBetweenItsEnds) {
  if (features.features.pipelineStatisticsQuery == VK_FALSE) GTEST_SKIP() << "no statistics";
  VkQueryPool pool = make_invocation_queries(2);
  const TestBuffer copy = make_buffer(Words(3));
  vkCmdResetQueryPool(commands, pool, 0, 2);
  record_counting();
  vkCmdBeginQuery(commands, pool, 1, 0);
  vkCmdDispatch(commands, 3, 1, 1);
  vkCmdEndQuery(commands, pool, 1);
  vkCmdCopyQueryPoolResults(commands, pool, 1, 1, copy.handle, 4, 4, VK_QUERY_RESULT_WAIT_BIT);
  run();
  uint32_t count = 0;
  check(vkGetQueryPoolResults(device, pool, 1, 1, 4, &count, 4, 0));
  EXPECT_EQ(count, 60);
  EXPECT_THAT(copy.words(), ElementsAre(0, 60, 0));
}

TEST_F(Sync, AQueryStaysActiveInASecondary) {
  if (features.features.pipelineStatisticsQuery == VK_FALSE) GTEST_SKIP() << "no statistics";
  VkCommandBuffer primary =
      std::exchange(commands, make_commands(VK_COMMAND_BUFFER_LEVEL_SECONDARY, kInvocations));
  record_counting();
  end();
  VkCommandBuffer secondary = std::exchange(commands, primary);

  VkQueryPool pool = make_invocation_queries(1);
  vkCmdResetQueryPool(commands, pool, 0, 1);
  vkCmdExecuteCommands(commands, 1, &secondary);
  vkCmdBeginQuery(commands, pool, 0, 0);
  vkCmdExecuteCommands(commands, 1, &secondary);
  record_counting();
  vkCmdExecuteCommands(commands, 1, &secondary);
  vkCmdEndQuery(commands, pool, 0);
  run();
  uint32_t count = 0;
  check(vkGetQueryPoolResults(device, pool, 0, 1, 4, &count, 4, 0));
  EXPECT_EQ(count, 120);
}

class Hang : public Sync {
 protected:
  Hang() { validate = false; }
};

TEST_F(Hang, EndsEveryWaitWithDeviceLostAndANewDeviceWorks) {
  bind_shader(R"(
    layout(binding = 0) volatile buffer Flag { uint flag; };
    void main() { while (flag == 0) {} })",
              {make_buffer({0})});
  vkCmdDispatch(commands, 1, 1, 1);
  end();
  VkFence fence = make_fence();
  VkSemaphore never = make_semaphore(VK_SEMAPHORE_TYPE_TIMELINE);
  submit(fence);
  EXPECT_EQ(vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX), VK_ERROR_DEVICE_LOST);
  EXPECT_EQ(wait({never, 1}, UINT64_MAX), VK_ERROR_DEVICE_LOST);
  EXPECT_EQ(vkDeviceWaitIdle(device), VK_ERROR_DEVICE_LOST);
  EXPECT_EQ(vkQueueSubmit(queue, 0, nullptr, make_fence()), VK_ERROR_DEVICE_LOST);

  TearDown();
  SetUp();
  const TestBuffer out = record_counting();
  run();
  EXPECT_EQ(out.data()[0], 40);
}

}  // namespace
}  // namespace genvk::icd
