// Work that must not be lost in silence, waits that must not oversleep, and memory that must not
// stay behind.
#include <atomic>
#include <future>
#include <thread>

#include "tests/system/icd/harness/lost_batch_test.h"

namespace genvk::icd {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

/// Runs under `gensim --suspend-at 2`, one test in a process.
class Suspend : public LostBatchTest {};

TEST_F(Suspend, LosesTheDeviceAndSaysWhy) {
  const TestBuffer count = count_once();
  VkFence fence = make_fence();
  testing::internal::CaptureStderr();
  submit(fence);
  EXPECT_EQ(vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX), VK_ERROR_DEVICE_LOST);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("as it does at a suspend"));
  EXPECT_EQ(count.data()[0], 1);
}

TEST_F(Suspend, IsNotHiddenByALaterBatchThatRuns) {
  count_once();
  submit();
  std::this_thread::sleep_for(100ms);
  submit();
  EXPECT_EQ(vkQueueWaitIdle(queue), VK_ERROR_DEVICE_LOST);
}

/// The GPU signals `by_gpu_` with 10, but not until the test lets its shader end.
class Waking : public DeviceTest {
 protected:
  Waking() { validate = false; }

  void SetUp() override {
    DeviceTest::SetUp();
    by_gpu_ = make_timeline();
    flag_ = make_buffer({0});
    bind_shader(R"(
      layout(binding = 0) volatile buffer Flag { uint flag; };
      void main() { while (flag == 0) {} })",
                {flag_});
    vkCmdDispatch(commands, 1, 1, 1);
    end();
    const uint64_t value = 10;
    const VkTimelineSemaphoreSubmitInfo values{
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, 0, nullptr, 1, &value};
    const VkSubmitInfo info{
        VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, 0, nullptr, nullptr, 1, &commands, 1, &by_gpu_};
    check(vkQueueSubmit(queue, 1, &info, nullptr));
  }

  VkSemaphore make_timeline() {
    const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                         VK_SEMAPHORE_TYPE_TIMELINE};
    return make(vkCreateSemaphore, vkDestroySemaphore,
                {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type});
  }

  /// Waits for any of the semaphores to reach 5, while the host signals the last with 4, then 5.
  void expect_wake_while_the_gpu_runs(const std::vector<VkSemaphore>& semaphores) {
    const std::vector<uint64_t> values(semaphores.size(), 5);
    const VkSemaphoreWaitInfo wait{
        VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,    nullptr,           VK_SEMAPHORE_WAIT_ANY_BIT,
        static_cast<uint32_t>(semaphores.size()), semaphores.data(), values.data()};
    auto result =
        std::async(std::launch::async, [&] { return vkWaitSemaphores(device, &wait, UINT64_MAX); });
    for (const uint64_t value : {4, 5}) {
      EXPECT_EQ(result.wait_for(50ms), std::future_status::timeout);
      const VkSemaphoreSignalInfo signal{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr,
                                         semaphores.back(), value};
      check(vkSignalSemaphore(device, &signal));
    }
    EXPECT_EQ(result.wait_for(60s), std::future_status::ready);
    std::atomic_ref(flag_.data()[0]) = 1;
    EXPECT_EQ(result.get(), VK_SUCCESS);
    check(vkQueueWaitIdle(queue));
  }

  VkSemaphore by_gpu() const { return by_gpu_; }

 private:
  VkSemaphore by_gpu_ = VK_NULL_HANDLE;
  TestBuffer flag_;
};

TEST_F(Waking, ByAHostSignalOfAnotherSemaphore) {
  expect_wake_while_the_gpu_runs({by_gpu(), make_timeline()});
}

TEST_F(Waking, ByAHostSignalBelowThePendingOne) { expect_wake_while_the_gpu_runs({by_gpu()}); }

class Scratch : public DeviceTest {};

/// Together these sizes would fill the address space of Gen7, and a submission would be refused.
TEST_F(Scratch, GoesWithItsLastPipeline) {
  const TestLayout layout = make_layout({{}});
  const auto make_user_of = [&](uint32_t words) {
    return make_pipeline(pipeline_info(layout, "const int N = " + std::to_string(words) + R"(;
      layout(binding = 0) buffer Data { uint n, written, read; };
      void main() { uint own[N]; own[written % N] = n + 1; n = own[read % N]; })"));
  };
  VkPipeline kept = make_user_of(3000);
  const size_t before = cleanup_count();
  for (const uint32_t words : {3000, 6000, 12000, 24000, 48000}) make_user_of(words);
  clean_up_to(before);

  constexpr VkDeviceSize kPart = 256 << 20;
  for (int i = 0; i < 5; ++i) make_memory({kPart, 1, ~0U});
  const TestBuffer data = make_buffer({41, 7, 7});
  bind(kept);
  bind(layout, make_set(layout, {data}));
  vkCmdDispatch(commands, 1, 1, 1);
  run();
  EXPECT_EQ(data.data()[0], 42);
}

}  // namespace
}  // namespace genvk::icd
