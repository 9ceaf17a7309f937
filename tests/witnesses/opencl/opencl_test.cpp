// Runs kernels.cl on whichever OpenCL driver the loader finds, and checks each kernel on the CPU.
#include <CL/cl.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <fstream>
#include <functional>
#include <numeric>
#include <random>
#include <sstream>
#include <vector>

namespace {

using Words = std::vector<uint32_t>;

constexpr size_t kItems = 256;
constexpr size_t kGroup = 64;

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(status));
}

/// Calls a function that reports its status through its last parameter.
template <typename Function, typename... Arguments>
auto create(Function function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  auto object = function(arguments..., &status);
  check(status);
  return object;
}

class OpenCl : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    cl_platform_id platform = nullptr;
    check(clGetPlatformIDs(1, &platform, nullptr));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, nullptr));
    context = create(clCreateContext, nullptr, 1U, &device, nullptr, nullptr);
    queue = create(clCreateCommandQueue, context, device, 0U);
    const std::string source = (std::ostringstream() << std::ifstream(KERNELS).rdbuf()).str();
    const char* text = source.c_str();
    program = create(clCreateProgramWithSource, context, 1U, &text, nullptr);
    check(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
  }

  OpenCl() { std::ranges::generate(in, std::mt19937()); }

  Words run(const char* name) {
    Words out(kItems);
    constexpr size_t kBytes = kItems * sizeof(uint32_t);
    const cl_mem buffers[] = {
        create(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, kBytes, in.data()),
        create(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, kBytes, out.data())};
    cl_kernel kernel = create(clCreateKernel, program, name);
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffers[0]));
    check(clSetKernelArg(kernel, 1, sizeof(cl_mem), &buffers[1]));
    check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &kItems, &kGroup, 0, nullptr, nullptr));
    check(clEnqueueReadBuffer(queue, buffers[1], CL_TRUE, 0, kBytes, out.data(), 0, nullptr,
                              nullptr));
    check(clReleaseKernel(kernel));
    for (cl_mem buffer : buffers) check(clReleaseMemObject(buffer));
    return out;
  }

  void expect_each(const char* name, const std::function<uint32_t(uint32_t item)>& reference) {
    const Words out = run(name);
    for (uint32_t i = 0; i < kItems; ++i) ASSERT_EQ(out[i], reference(i)) << "item " << i;
  }

  static inline cl_device_id device;
  static inline cl_context context;
  static inline cl_command_queue queue;
  static inline cl_program program;
  Words in = Words(kItems);
};

TEST_F(OpenCl, Arithmetic) {
  expect_each("arithmetic", [&](uint32_t i) {
    const uint32_t x = in[i];
    return (x * 2654435761U + (uint64_t{x} * x >> 32)) ^ std::rotl(x, 7) ^
           (std::countl_zero(x) + std::popcount(x));
  });
}

TEST_F(OpenCl, Division) {
  expect_each("division",
              [&](int i) { return in[i] / (i + 1) + static_cast<int>(in[i]) % (i + 3); });
}

TEST_F(OpenCl, WideIntegers) {
  expect_each("wide_integers", [&](uint32_t i) {
    const uint64_t product = (uint64_t{in[i]} << 20 | i) * 0x9e3779b97f4a7c15 + in[255 - i];
    return (product >> (i % 64)) + product / (in[i] | 1);
  });
}

TEST_F(OpenCl, NarrowIntegers) {
  expect_each("narrow_integers", [&](uint32_t i) {
    const auto bytes = std::bit_cast<std::array<uint8_t, 4>>(in[i]);
    return std::min(bytes[0] + bytes[3], 255) | static_cast<int8_t>(bytes[1]) * bytes[2] << 16;
  });
}

TEST_F(OpenCl, Floats) {
  const Words out = run("floats");
  for (size_t i = 0; i < kItems; ++i) {
    const double x = in[i] % 1000 + 1;
    ASSERT_NEAR(std::bit_cast<float>(out[i]),
                std::sqrt(x) + std::sin(x) * std::exp(x / 1000) + std::log(x), 3e-5)
        << x;
  }
}

TEST_F(OpenCl, EightFunctions) {
  const Words out = run("eight_functions");
  for (size_t i = 0; i < kItems; ++i) {
    const double x = (in[i] % 1000 + 1) / 500.0;
    ASSERT_NEAR(std::bit_cast<float>(out[i]),
                std::sin(x) + std::cos(x) + std::exp(x) + std::log(x + 2) + std::pow(x, 1.5) +
                    1 / std::sqrt(x) + std::tanh(x) + std::atan2(x, 0.75),
                1e-4)
        << x;
  }
}

TEST_F(OpenCl, CorrectlyRoundedDoubles) {
  cl_device_fp_config doubles = 0;
  check(clGetDeviceInfo(device, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof doubles, &doubles, nullptr));
  if (doubles == 0) GTEST_SKIP() << "the driver has no doubles";
  expect_each("doubles",
              [&](uint32_t i) { return std::bit_cast<uint64_t>(std::sqrt(in[i]) / (i + 3)); });
}

TEST_F(OpenCl, DivergentLoop) {
  expect_each("collatz", [&](uint32_t i) {
    uint32_t steps = 0;
    for (uint32_t n = in[i] % 1000 + 1; n != 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    return steps;
  });
}

TEST_F(OpenCl, ReturnContinueAndBreak) {
  expect_each("nested_exits", [&](uint32_t i) {
    uint32_t sum = 0;
    for (uint32_t row = 0; i % 7 != 0 && row < i % 11; ++row) {
      if (in[row] % 3 == i % 3) continue;
      for (uint32_t column = row; column < kItems && (in[column] + i) % 5 != 0; ++column)
        sum += in[column];
    }
    return sum;
  });
}

TEST_F(OpenCl, PrivateArray) {
  std::array<uint32_t, 100> counts{};
  expect_each("private_array", [&](uint32_t i) { return counts[in[i] % 100] += i; });
}

TEST_F(OpenCl, ArrayInRegisters) {
  expect_each("register_array", [&](uint32_t i) {
    std::array<uint32_t, 4> slots{1, 2, 3, 4};
    for (uint32_t k = 0; k < 3; ++k) slots[in[(i + k) % kItems] % 4] += i + k;
    return slots[0] + 3 * slots[1] + 5 * slots[2] + 7 * slots[3];
  });
}

TEST_F(OpenCl, UniformPairInSharedMemory) {
  expect_each("shared_pair", [&](uint32_t i) { return in[i / kGroup] * (i % kGroup) + in[9]; });
}

TEST_F(OpenCl, PrefixSumWithBarriers) {
  expect_each("prefix_sum",
              [&](uint32_t i) { return std::accumulate(&in[i - i % kGroup], &in[i] + 1, 0U); });
}

TEST_F(OpenCl, SortWithBarriers) {
  Words sorted = in;
  for (auto group = sorted.begin(); group != sorted.end(); group += kGroup)
    std::sort(group, group + kGroup);
  EXPECT_EQ(run("bitonic_sort"), sorted);
}

TEST_F(OpenCl, LocalAtomics) {
  expect_each("histogram", [&](uint32_t bin) {
    return std::ranges::count(in, bin, [](uint32_t x) { return x % kGroup; });
  });
}

TEST_F(OpenCl, GlobalAtomics) {
  Words expected(kItems);
  expected[0] = std::ranges::max(in);
  expected[1] = std::accumulate(in.begin(), in.end(), 0U, std::bit_xor());
  expected[2] = std::ranges::min(in, {}, [](uint32_t x) { return static_cast<int32_t>(x); });
  expected[3] = std::accumulate(in.begin(), in.end(), 0U);
  EXPECT_EQ(run("global_atomics"), expected);
}

TEST_F(OpenCl, VectorLoads) {
  expect_each("transpose", [&](uint32_t i) { return in[i % 64 * 4 + i / 64]; });
}

}  // namespace
