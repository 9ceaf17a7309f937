#include "tests/system/opencl/fixture.h"

#include <numeric>
#include <thread>

#include "support/errors.h"
#include "toolchain/tools.h"

namespace genvk::opencl {

Ints counting(size_t count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

cl_int status_of(cl_event event) {
  return info<cl_int>(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

void OpenClTest::SetUp() {
  try {
    toolchain::find_compiler();
  } catch (const Unsupported& error) {
    GTEST_SKIP() << error.what();
  }
  ASSERT_EQ(clGetPlatformIDs(1, &platform, nullptr), CL_SUCCESS);
  ASSERT_EQ(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, nullptr), CL_SUCCESS);
  context = keep(clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr), clReleaseContext);
  const auto note = [](cl_context, void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; };
  EXPECT_OK(clSetContextDestructorCallback(context, note, &is_destroyed_));
  queue = make_queue();
}

void OpenClTest::TearDown() {
  if (context == nullptr) return;
  // The context goes first, so that the other objects must keep it alive.
  for (const std::function<void()>& release : releases_) release();
  // Commands that are still running hold it too.
  for (int i = 0; i < 10'000 && !is_destroyed_; ++i)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_TRUE(is_destroyed_) << "an object has leaked";
}

cl_command_queue OpenClTest::make_queue(cl_command_queue_properties flags) {
  return keep(clCreateCommandQueue(context, device, flags, nullptr), clReleaseCommandQueue);
}

cl_mem OpenClTest::buffer(Ints contents, cl_mem_flags flags) {
  return keep(clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, contents.size() * sizeof(int),
                             contents.data(), nullptr),
              clReleaseMemObject);
}

Ints OpenClTest::read(cl_mem memory) {
  Ints contents(info<size_t>(clGetMemObjectInfo, memory, CL_MEM_SIZE) / sizeof(int));
  EXPECT_OK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, contents.size() * sizeof(int),
                                contents.data(), 0, nullptr, nullptr));
  return contents;
}

cl_program OpenClTest::from_source(const std::string& source) {
  const char* text = source.c_str();
  return keep(clCreateProgramWithSource(context, 1, &text, nullptr, nullptr), clReleaseProgram);
}

std::string OpenClTest::log_of(cl_program program) {
  return text_info(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
}

cl_kernel OpenClTest::kernel_of(cl_program program, const char* options) {
  EXPECT_OK(clBuildProgram(program, 0, nullptr, options, nullptr, nullptr)) << log_of(program);
  return keep(clCreateKernel(program, "k", nullptr), clReleaseKernel);
}

cl_event OpenClTest::run(cl_kernel kernel, size_t items, const Events& waits, cl_command_queue on) {
  cl_event event = nullptr;
  EXPECT_OK(clEnqueueNDRangeKernel(on != nullptr ? on : queue, kernel, 1, nullptr, &items, nullptr,
                                   waits.size(), waits.data(), &event));
  return keep(event, clReleaseEvent);
}

}  // namespace genvk::opencl
