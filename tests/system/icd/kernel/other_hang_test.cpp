// A reset that another program causes may repeat a part of our work, which must not pass for right.
#include <cstdlib>

#include "tests/system/icd/harness/lost_batch_test.h"

namespace genvk::icd {
namespace {

/// Runs under `gensim --other-hang-at 2`, one test in a process.
class OtherHang : public LostBatchTest {
 protected:
  static bool is_planned() {
    const char* const batch = std::getenv("GENSIM_OTHER_HANG_AT");
    return batch != nullptr && std::string_view(batch) == "2";
  }
};

TEST_F(OtherHang, LosesTheDeviceAndSaysWhy) {
  if (!is_planned()) GTEST_SKIP() << "no other program hangs";
  count_once();
  testing::internal::CaptureStderr();
  submit();
  EXPECT_EQ(vkQueueWaitIdle(queue), VK_ERROR_DEVICE_LOST);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("another program"));
}

/// The kernel does not ban an innocent context, so the third batch runs and signals no error.
TEST_F(OtherHang, IsNotHiddenByALaterBatchThatRuns) {
  if (!is_planned()) GTEST_SKIP() << "no other program hangs";
  const TestBuffer count = count_once();
  VkFence fence = make_fence();
  submit();
  submit(fence);
  EXPECT_EQ(vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX), VK_ERROR_DEVICE_LOST);
  EXPECT_EQ(count.data()[0], 4);
}

}  // namespace
}  // namespace genvk::icd
