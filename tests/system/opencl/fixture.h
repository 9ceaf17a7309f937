// A context and a queue for each test. Whatever a test keeps is released at its end, and the
// context must then be destroyed, so every test is also a test for leaks.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_ext.h>
#include <gmock/gmock.h>

#include <array>
#include <atomic>
#include <functional>
#include <string>
#include <vector>

#define EXPECT_OK(call) EXPECT_EQ(call, CL_SUCCESS)

namespace genvk::opencl {

using Ints = std::vector<int>;
using Sizes = std::array<size_t, 3>;
using Events = std::vector<cl_event>;

/// 0, 1, 2 and so on.
Ints counting(size_t count);
cl_int status_of(cl_event event);

/// The answer of a clGet*Info function, whose leading arguments follow it.
template <typename T, typename Query, typename... Arguments>
T info(Query query, Arguments... arguments) {
  T value{};
  size_t size = 0;
  EXPECT_OK(query(arguments..., sizeof(T[1]), &value, &size));
  EXPECT_EQ(size, sizeof(T[1]));
  return value;
}

template <typename Query, typename... Arguments>
std::string text_info(Query query, Arguments... arguments) {
  size_t size = 0;
  EXPECT_OK(query(arguments..., 0, nullptr, &size));
  std::string text(size, '?');
  EXPECT_OK(query(arguments..., size, text.data(), nullptr));
  return text.c_str();
}

/// The error code of a function that fails to create an object.
template <typename Create, typename... Arguments>
cl_int error_of(Create create, Arguments... arguments) {
  cl_int error = CL_SUCCESS;
  EXPECT_EQ(create(arguments..., &error), nullptr);
  return error;
}

class OpenClTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  template <typename Handle>
  Handle keep(Handle handle, cl_int (*release)(Handle)) {
    EXPECT_NE(handle, nullptr);
    releases_.push_back([=] { EXPECT_OK(release(handle)); });
    return handle;
  }
  cl_command_queue make_queue(cl_command_queue_properties flags = 0);
  cl_event user_event() { return keep(clCreateUserEvent(context, nullptr), clReleaseEvent); }
  cl_mem buffer(Ints contents, cl_mem_flags flags = 0);
  Ints read(cl_mem memory);

  cl_program from_source(const std::string& source);
  std::string log_of(cl_program program);
  /// Builds the program, and creates its kernel `k`.
  cl_kernel kernel_of(cl_program program, const char* options = "");
  cl_kernel build(const std::string& source) { return kernel_of(from_source(source)); }
  template <typename... Arguments>
  static cl_kernel with(cl_kernel kernel, const Arguments&... arguments) {
    cl_uint index = 0;
    for (const cl_int error :
         {clSetKernelArg(kernel, index++, sizeof(Arguments[1]), &arguments)...})
      EXPECT_OK(error);
    return kernel;
  }
  /// Enqueues the kernel in one dimension, on `queue` unless another is given.
  cl_event run(cl_kernel kernel, size_t items, const Events& waits = {},
               cl_command_queue on = nullptr);

  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;

 private:
  std::vector<std::function<void()>> releases_;
  std::atomic<bool> is_destroyed_ = false;
};

inline constexpr const char* kScale =
    "kernel void k(global int* p, int factor) { p[get_global_id(0)] *= factor; }";

}  // namespace genvk::opencl
