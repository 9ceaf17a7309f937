// Queues, events and callbacks, and what becomes of them when the GPU is lost.
#include <mutex>
#include <thread>

#include "tests/system/opencl/fixture.h"

namespace genvk::opencl {
namespace {

using testing::Each;
using testing::ElementsAre;

using Queues = OpenClTest;

TEST_F(Queues, ArgumentsAreCopiedAtEachEnqueueAndKernelsRunInOrder) {
  cl_kernel step = build("kernel void k(global uint* p, uint n) { *p = *p * 31 + n; }");
  cl_mem data = buffer({1});
  uint32_t expected = 1;
  for (uint32_t n = 0; n < 600; ++n) {
    run(with(step, data, n), 1);
    expected = expected * 31 + n;
  }
  EXPECT_THAT(read(data), ElementsAre(static_cast<int>(expected)));
}

TEST_F(Queues, AUserEventHoldsUpOnlyWhatWaitsForIt) {
  cl_kernel scale = build(kScale);
  cl_mem held = buffer({1});
  cl_mem free = buffer({1});
  cl_event gate = user_event();
  cl_command_queue other = make_queue();
  cl_event first = run(with(scale, held, 3), 1, {gate}, other);
  EXPECT_OK(clFlush(other));
  run(with(scale, free, 5), 1);
  EXPECT_THAT(read(free), ElementsAre(5));
  EXPECT_THAT(read(held), ElementsAre(1));
  EXPECT_EQ(status_of(first), CL_QUEUED);

  run(with(scale, held, 7), 1, {first});
  EXPECT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_EQ(clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION);
  EXPECT_THAT(read(held), ElementsAre(21));
}

TEST_F(Queues, AFailedUserEventFailsItsDependentsAndNothingElse) {
  cl_mem data = buffer({1});
  cl_kernel scale = with(build(kScale), data, 3);
  cl_event gate = user_event();
  cl_event second = run(scale, 1, {run(scale, 1, {gate})}, make_queue());
  EXPECT_OK(clSetUserEventStatus(gate, -7));
  EXPECT_EQ(clWaitForEvents(1, &second), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_LT(status_of(second), 0);
  int value = 0;
  EXPECT_EQ(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, 4, &value, 1, &gate, nullptr),
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_THAT(read(data), ElementsAre(1));
}

TEST_F(Queues, PollingEndsWithoutAFlush) {
  cl_event event = run(with(build(kScale), buffer({1}), 3), 1);
  while (status_of(event) > CL_COMPLETE) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_EQ(status_of(event), CL_COMPLETE);
}

TEST_F(Queues, CallbacksComeInOrderAndMayCallTheApiOrBlock) {
  struct Seen {
    std::mutex mutex;
    Ints statuses;
    cl_event done;
  } seen{.done = user_event()};
  const auto note = [](cl_event, cl_int status, void* data) {
    Seen& into = *static_cast<Seen*>(data);
    std::unique_lock lock(into.mutex);
    into.statuses.push_back(status);
    lock.unlock();
    if (status == CL_COMPLETE) clSetUserEventStatus(into.done, CL_COMPLETE);
  };
  cl_event gate = user_event();
  cl_mem data = buffer({1});
  cl_event event = run(with(build(kScale), data, 3), 1, {gate});
  for (const cl_int status : {CL_COMPLETE, CL_SUBMITTED, CL_RUNNING})
    EXPECT_OK(clSetEventCallback(event, status, note, &seen));
  {
    const std::scoped_lock held(seen.mutex);
    EXPECT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EXPECT_THAT(read(data), ElementsAre(3));
  }
  EXPECT_OK(clWaitForEvents(1, &seen.done));
  EXPECT_THAT(seen.statuses, ElementsAre(CL_SUBMITTED, CL_RUNNING, CL_COMPLETE));
}

TEST_F(Queues, ProfiledTimesAreInOrderAcrossTheGpuAndTheHost) {
  cl_command_queue profiled = make_queue(CL_QUEUE_PROFILING_ENABLE);
  cl_mem data = buffer(counting(4096));
  cl_kernel scale = with(build(kScale), data, 3);
  Events events{run(scale, 4096, {}, profiled), run(scale, 4096, {}, profiled), nullptr};
  int value = 0;
  EXPECT_OK(clEnqueueReadBuffer(profiled, data, CL_TRUE, 4, 4, &value, 0, nullptr, &events[2]));
  keep(events[2], clReleaseEvent);
  cl_ulong last_end = 0;
  for (cl_event event : events) {
    std::vector<cl_ulong> times;
    for (cl_uint name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_COMPLETE; ++name)
      times.push_back(info<cl_ulong>(clGetEventProfilingInfo, event, name));
    EXPECT_TRUE(std::is_sorted(times.begin(), times.end()));
    EXPECT_GE(times[2], last_end);
    EXPECT_GT(times[3], times[2]);
    last_end = times[3];
  }
  EXPECT_EQ(clGetEventProfilingInfo(run(scale, 1), CL_PROFILING_COMMAND_END, 8, &last_end, nullptr),
            CL_PROFILING_INFO_NOT_AVAILABLE);
}

TEST_F(Queues, ThreadsShareAContextAProgramAndAQueue) {
  cl_kernel original = build(kScale);
  std::vector<std::thread> threads;
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([this, original, on = t < 2 ? queue : make_queue(), t] {
      for (int round = 0; round < 10; ++round) {
        Ints data(16, round);
        const size_t items = data.size();
        cl_kernel kernel = clCloneKernel(original, nullptr);
        cl_mem memory = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 64, data.data(), nullptr);
        EXPECT_OK(clEnqueueNDRangeKernel(on, with(kernel, memory, t), 1, nullptr, &items, nullptr,
                                         0, nullptr, nullptr));
        EXPECT_OK(
            clEnqueueReadBuffer(on, memory, CL_FALSE, 0, 64, data.data(), 0, nullptr, nullptr));
        EXPECT_OK(clReleaseKernel(kernel));
        EXPECT_OK(clReleaseMemObject(memory));
        EXPECT_OK(clFinish(on));
        EXPECT_THAT(data, Each(round * t));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_F(Queues, WorkOutlivesTheReleaseOfAllThatItUses) {
  run(with(build(kScale), buffer(counting(4096)), 3), 4096);
}

TEST_F(Queues, BadArgumentsGetTheirCodes) {
  cl_context foreign =
      keep(clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr), clReleaseContext);
  cl_event foreign_event = keep(clCreateUserEvent(foreign, nullptr), clReleaseEvent);
  auto* no_event = reinterpret_cast<cl_event>(queue);
  EXPECT_EQ(clEnqueueMarkerWithWaitList(queue, 1, &foreign_event, nullptr), CL_INVALID_CONTEXT);
  EXPECT_EQ(clEnqueueMarkerWithWaitList(queue, 1, &no_event, nullptr), CL_INVALID_EVENT_WAIT_LIST);
  EXPECT_EQ(clEnqueueMarkerWithWaitList(queue, 1, nullptr, nullptr), CL_INVALID_EVENT_WAIT_LIST);
  EXPECT_EQ(clFinish(reinterpret_cast<cl_command_queue>(context)), CL_INVALID_COMMAND_QUEUE);
  EXPECT_EQ(error_of(clCreateCommandQueue, context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
            CL_INVALID_QUEUE_PROPERTIES);
  EXPECT_EQ(error_of(clCreateCommandQueue, context, device, 1 << 20), CL_INVALID_VALUE);
  EXPECT_EQ(error_of(clCreatePipe, context, 0, 4, 4, nullptr), CL_INVALID_OPERATION);
  EXPECT_EQ(clSVMAlloc(context, 0, 4, 0), nullptr);
}

class Lost : public OpenClTest {
 protected:
  /// `doomed` is enqueued on a GPU that will lose it.
  void expect_loss(cl_kernel doomed, cl_mem data) {
    cl_command_queue other = make_queue();
    cl_event gated = run(doomed, 1, {user_event()}, other);
    cl_event gate = user_event();
    cl_event kernel = run(doomed, 1, {gate});
    int value = -1;
    cl_event copy = nullptr;
    EXPECT_OK(clEnqueueReadBuffer(queue, data, CL_FALSE, 0, 4, &value, 0, nullptr, &copy));
    EXPECT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
    for (cl_event event : {kernel, keep(copy, clReleaseEvent), gated}) {
      EXPECT_EQ(clWaitForEvents(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
      EXPECT_EQ(status_of(event), CL_OUT_OF_RESOURCES);
    }
    EXPECT_EQ(value, -1);
    EXPECT_EQ(clFinish(queue), CL_OUT_OF_RESOURCES);
    EXPECT_EQ(clEnqueueReadBuffer(other, data, CL_TRUE, 0, 4, &value, 0, nullptr, nullptr),
              CL_OUT_OF_RESOURCES);
  }
};
using LostInAHang = Lost;
using LostAtSuspend = Lost;

TEST_F(LostInAHang, FailsEveryCommand) {
  cl_mem data = buffer({0});
  expect_loss(with(build("kernel void k(global int* p) { while (atomic_or(p, 0) == 0) {} }"), data),
              data);
}

TEST_F(LostAtSuspend, FailsEveryCommand) {
  cl_mem data = buffer({1});
  cl_kernel scale = with(build(kScale), data, 3);
  run(scale, 1);
  EXPECT_THAT(read(data), ElementsAre(3));
  expect_loss(scale, data);

  context = keep(clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr), clReleaseContext);
  queue = make_queue();
  data = buffer({2});
  run(with(build(kScale), data, 3), 1);
  EXPECT_THAT(read(data), ElementsAre(6));
}

using LongJob = OpenClTest;

TEST_F(LongJob, IsSplitAndRunsEachItemOnce) {
  constexpr size_t kItems = 1 << 16;
  cl_mem data = buffer(Ints(kItems));
  run(with(build("kernel void k(global int* p, int n) {"
                 "  uint x = get_global_id(0) | 1;"
                 "  for (int i = 0; i < n; ++i) x = x * x + 2;"
                 "  p[get_global_id(0)] += x == 0 ? 7 : get_group_id(0) * get_local_size(0) + "
                 "get_local_id(0); }"),
           data, 400),
      kItems);
  EXPECT_EQ(read(data), counting(kItems));
}

}  // namespace
}  // namespace genvk::opencl
