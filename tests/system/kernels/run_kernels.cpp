// Runs every kernel of the given OpenCL C files on the first OpenCL device. The kernels check their
// own results (check.inc), so any driver can be asked whether the tests are right.
//
// A kernel runs as two work-groups of 8 by 2, at the global offset (5, 7). Its first argument gets
// the line of a check that fails. Argument number n of the others is:
//
//   a buffer       1,024 ints from 1000 * n up; none if it is named "null", and the one before it
//                  if it is named "same"
//   local memory   256 bytes
//   a value        as many bytes as it takes of the ints from 100 * n up
//   an image       4 by 5 float texels of (x, y, 2, 1); or, if it is named "bytes", 40 by 5 texels
//                  of one UNORM byte, each 40 * y + x, which the file's kernels share in their
//                  order
//   a sampler      not normalized, nearest, clamped to the edge

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error(fmt::format("OpenCL gave error {}", status));
}

/// Calls a function that makes an object. The objects last until the program ends.
template <typename Function, typename... Arguments>
auto create(Function function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  const auto object = function(arguments..., &status);
  check(status);
  return object;
}

template <typename Function, typename... Arguments>
std::string text_of(Function function, Arguments... arguments) {
  size_t size = 0;
  check(function(arguments..., 0, nullptr, &size));
  std::string text(size, 0);
  check(function(arguments..., size, text.data(), nullptr));
  return text.substr(0, text.find('\0'));
}

class Runner {
 public:
  explicit Runner(cl_device_id device)
      : device_(device),
        context_(create(clCreateContext, nullptr, 1, &device, nullptr, nullptr)),
        queue_(create(clCreateCommandQueue, context_, device, 0)) {}

  /// Returns the number of kernels that fail.
  int run_file(const std::filesystem::path& path) {
    const std::string source = fmt::format("#include \"{}\"\n", absolute(path).string());
    const char* text = source.c_str();
    cl_program program = create(clCreateProgramWithSource, context_, 1, &text, nullptr);
    if (clBuildProgram(program, 1, &device_, "-cl-kernel-arg-info", nullptr, nullptr) !=
        CL_SUCCESS) {
      throw std::runtime_error(
          text_of(clGetProgramBuildInfo, program, device_, CL_PROGRAM_BUILD_LOG));
    }
    std::array<cl_kernel, 64> kernels{};
    cl_uint count = 0;
    check(clCreateKernelsInProgram(program, kernels.size(), kernels.data(), &count));
    byte_image_ = make_byte_image();
    int failures = count == 0 ? 1 : 0;
    for (cl_uint i = 0; i < count; ++i) {
      const int line = run(kernels[i]);
      const std::string name = text_of(clGetKernelInfo, kernels[i], CL_KERNEL_FUNCTION_NAME);
      if (line != 0) fmt::print("{}:{}: {} fails\n", path.string(), line, name);
      failures += line != 0 ? 1 : 0;
    }
    fmt::print("{}: {} kernels, {} failed\n", path.filename().string(), count, failures);
    return failures;
  }

 private:
  static std::vector<int> ints_from(int first) {
    std::vector<int> ints(1024);
    std::iota(ints.begin(), ints.end(), first);
    return ints;
  }

  cl_mem make_buffer(cl_uint index) {
    std::vector<int> ints = ints_from(static_cast<int>(1000 * index));
    return create(clCreateBuffer, context_, CL_MEM_COPY_HOST_PTR, 4 * ints.size(), ints.data());
  }

  cl_mem make_byte_image() {
    std::array<uint8_t, 200> texels{};
    std::iota(texels.begin(), texels.end(), 0);
    const cl_image_format format{CL_R, CL_UNORM_INT8};
    const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, 40, 5};
    return create(clCreateImage, context_, CL_MEM_COPY_HOST_PTR, &format, &shape, texels.data());
  }

  cl_mem make_image() {
    std::vector<std::array<float, 4>> texels;
    for (int y = 0; y < 5; ++y) {
      for (int x = 0; x < 4; ++x)
        texels.push_back({static_cast<float>(x), static_cast<float>(y), 2, 1});
    }
    const cl_image_format format{CL_RGBA, CL_FLOAT};
    const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, 4, 5};
    return create(clCreateImage, context_, CL_MEM_COPY_HOST_PTR, &format, &shape, texels.data());
  }

  /// No query gives the size of a value, so each is tried in turn.
  static cl_int set_value(cl_kernel kernel, cl_uint index) {
    const std::vector<int> ints = ints_from(static_cast<int>(100 * index));
    for (size_t size = 1024; size > 1; --size) {
      if (clSetKernelArg(kernel, index, size, ints.data()) == CL_SUCCESS) return CL_SUCCESS;
    }
    return clSetKernelArg(kernel, index, 1, ints.data());
  }

  cl_int set_argument(cl_kernel kernel, cl_uint index) {
    const std::string name = text_of(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_NAME);
    const std::string type = text_of(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_TYPE_NAME);
    cl_kernel_arg_address_qualifier space = 0;
    check(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space,
                             nullptr));
    if (type == "sampler_t") {
      cl_sampler sampler =
          create(clCreateSampler, context_, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST);
      return clSetKernelArg(kernel, index, sizeof(cl_sampler), &sampler);
    }
    if (space == CL_KERNEL_ARG_ADDRESS_LOCAL) return clSetKernelArg(kernel, index, 256, nullptr);
    if (space == CL_KERNEL_ARG_ADDRESS_PRIVATE) return set_value(kernel, index);
    if (type == "image2d_t") {
      last_ = name == "bytes" ? byte_image_ : make_image();
    } else if (name != "same") {
      last_ = name == "null" ? nullptr : make_buffer(index);
    }
    return clSetKernelArg(kernel, index, sizeof(cl_mem), &last_);
  }

  /// Returns the line of a check that fails, or 0.
  int run(cl_kernel kernel) {
    cl_uint arguments = 0;
    check(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, nullptr));
    check(set_argument(kernel, 0));
    cl_mem failed = last_;
    for (cl_uint i = 1; i < arguments; ++i) check(set_argument(kernel, i));
    constexpr std::array<size_t, 2> kOffset{5, 7}, kGlobal{16, 2}, kLocal{8, 2};
    check(clEnqueueNDRangeKernel(queue_, kernel, 2, kOffset.data(), kGlobal.data(), kLocal.data(),
                                 0, nullptr, nullptr));
    int line = -1;
    check(clEnqueueReadBuffer(queue_, failed, CL_TRUE, 0, sizeof line, &line, 0, nullptr, nullptr));
    return line;
  }

  cl_device_id device_;
  cl_context context_;
  cl_command_queue queue_;
  /// The last buffer or image that was passed.
  cl_mem last_ = nullptr;
  cl_mem byte_image_ = nullptr;
};

}  // namespace

int main(int argc, char** argv) try {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  check(clGetPlatformIDs(1, &platform, nullptr));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  Runner runner(device);
  int failures = 0;
  for (int i = 1; i < argc; ++i) failures += runner.run_file(argv[i]);
  return failures == 0 && argc > 1 ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
