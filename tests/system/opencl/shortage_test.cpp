// Memory runs out after a command has been enqueued. This program's ioctl refuses one request.
#include <dlfcn.h>
#include <i915_drm.h>
#include <sys/ioctl.h>

#include <cerrno>
#include <cstdarg>
#include <thread>

#include "tests/system/opencl/fixture.h"

namespace {

/// The request that fails with ENOMEM, or 0.
std::atomic<uint32_t> refused_request = 0;

}  // namespace

extern "C" [[gnu::visibility("default")]] int ioctl(int file, unsigned long request, ...) noexcept {
  static auto* const next = reinterpret_cast<decltype(ioctl)*>(dlsym(RTLD_NEXT, "ioctl"));
  va_list arguments;
  va_start(arguments, request);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  if (static_cast<uint32_t>(request) != refused_request) return next(file, request, argument);
  errno = ENOMEM;
  return -1;
}

namespace genvk::opencl {
namespace {

using testing::ElementsAre;

class Shortage : public OpenClTest {
 protected:
  void SetUp() override {
    OpenClTest::SetUp();
    if (IsSkipped()) return;
    data = buffer({1});
    scale = with(build(kScale), data, 3);
    gate = user_event();
  }
  void TearDown() override {
    refused_request = 0;
    OpenClTest::TearDown();
  }

  /// Opening the gate submits what waits for it, and `request` fails meanwhile.
  void open_gate_without(uint32_t request) {
    refused_request = request;
    EXPECT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
    refused_request = 0;
  }
  cl_int try_to_read(cl_command_queue on) {
    int value = 0;
    return clEnqueueReadBuffer(on, data, CL_TRUE, 0, 4, &value, 0, nullptr, nullptr);
  }
  void expect_recovery() {
    run(scale, 1);
    EXPECT_THAT(read(data), ElementsAre(3));
    EXPECT_OK(clFinish(queue));
  }

  cl_mem data = nullptr;
  cl_kernel scale = nullptr;
  cl_event gate = nullptr;
};

TEST_F(Shortage, FailsWhatFollowsInTheQueueAndIsReportedOnce) {
  cl_event kernel = run(scale, 1, {gate});
  int value = -1;
  cl_event copy = nullptr;
  EXPECT_OK(clEnqueueReadBuffer(queue, data, CL_FALSE, 0, 4, &value, 0, nullptr, &copy));
  open_gate_without(DRM_IOCTL_I915_GEM_EXECBUFFER2);
  EXPECT_EQ(clFinish(queue), CL_OUT_OF_HOST_MEMORY);
  EXPECT_EQ(status_of(kernel), CL_OUT_OF_HOST_MEMORY);
  EXPECT_EQ(status_of(keep(copy, clReleaseEvent)), CL_OUT_OF_HOST_MEMORY);
  EXPECT_EQ(value, -1);
  expect_recovery();
}

TEST_F(Shortage, WhileRecordingIsReportedByTheNextEnqueue) {
  run(scale, 1, {gate});
  open_gate_without(DRM_IOCTL_I915_GEM_CREATE);
  EXPECT_EQ(try_to_read(queue), CL_MEM_OBJECT_ALLOCATION_FAILURE);
  expect_recovery();
}

TEST_F(Shortage, ReachesAQueueThatWaitsForTheCommandAndNoOther) {
  cl_command_queue dependent = make_queue();
  cl_event kernel = run(scale, 1, {gate});
  cl_event later_gate = user_event();
  run(scale, 1, {kernel, later_gate}, dependent);
  open_gate_without(DRM_IOCTL_I915_GEM_EXECBUFFER2);
  ASSERT_EQ(clWaitForEvents(1, &kernel), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_EQ(try_to_read(dependent), CL_OUT_OF_HOST_MEMORY);
  EXPECT_OK(try_to_read(dependent));
  EXPECT_OK(try_to_read(make_queue()));
  expect_recovery();
}

TEST_F(Shortage, IsReportedToAThreadEvenIfAnotherHasHeardFirst) {
  run(scale, 1, {gate});
  open_gate_without(DRM_IOCTL_I915_GEM_EXECBUFFER2);
  std::thread([this] { EXPECT_EQ(clFinish(queue), CL_OUT_OF_HOST_MEMORY); }).join();
  EXPECT_EQ(try_to_read(queue), CL_OUT_OF_HOST_MEMORY);
  expect_recovery();
}

/// Only a GPU that shares no cache with the CPU stages a read.
TEST_F(Shortage, OfStagingMemoryOnlySlowsARead) {
  Ints contents(1 << 14);
  EXPECT_OK(clEnqueueReadBuffer(queue, buffer(counting(contents.size())), CL_FALSE, 0,
                                4 * contents.size(), contents.data(), 1, &gate, nullptr));
  open_gate_without(DRM_IOCTL_I915_GEM_CREATE);
  EXPECT_OK(clFinish(queue));
  EXPECT_EQ(contents, counting(contents.size()));
}

}  // namespace
}  // namespace genvk::opencl
