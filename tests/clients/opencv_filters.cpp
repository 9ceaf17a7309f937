// OpenCV's filters through OpenCL (UMat) against the same filters on the CPU (Mat).
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <opencv2/core/ocl.hpp>
#include <opencv2/imgproc.hpp>
#include <vector>

namespace {

struct Filter {
  const char* name;
  /// The largest difference that rounding explains.
  double tolerance;
  std::function<void(cv::InputArray, cv::OutputArray)> apply;
};

std::vector<Filter> filters() {
  using In = cv::InputArray;
  using Out = cv::OutputArray;
  return {
      {"gray", 0, [](In in, Out out) { cv::cvtColor(in, out, cv::COLOR_BGRA2GRAY); }},
      {"gaussian", 1, [](In in, Out out) { cv::GaussianBlur(in, out, {5, 5}, 1.2); }},
      {"box", 1, [](In in, Out out) { cv::blur(in, out, {3, 3}); }},
      {"median", 0, [](In in, Out out) { cv::medianBlur(in, out, 3); }},
      {"sobel", 0, [](In in, Out out) { cv::Sobel(in, out, CV_16S, 1, 0); }},
      {"dilate", 0, [](In in, Out out) { cv::dilate(in, out, cv::Mat()); }},
      {"resize", 1, [](In in, Out out) { cv::resize(in, out, {50, 40}); }},
      {"pyramid", 1, [](In in, Out out) { cv::pyrDown(in, out); }},
      {"threshold", 0, [](In in, Out out) { cv::threshold(in, out, 99, 200, cv::THRESH_BINARY); }},
      {"transpose", 0, [](In in, Out out) { cv::transpose(in, out); }},
  };
}

}  // namespace

int main() {
  // Otherwise OpenCV hides a failed build or launch, and uses the CPU.
  setenv("OPENCV_OPENCL_RAISE_ERROR", "1", 1);
  if (!cv::ocl::useOpenCL()) {
    std::puts("OpenCV has found no OpenCL device");
    return 1;
  }
  cv::Mat picture(48, 64, CV_8UC4);
  cv::RNG(1).fill(picture, cv::RNG::UNIFORM, 0, 256);
  cv::UMat on_device;
  picture.copyTo(on_device);
  int agreeing = 0;
  for (const Filter& filter : filters()) {
    cv::Mat expected;
    cv::UMat result;
    filter.apply(picture, expected);
    filter.apply(on_device, result);
    const double error = cv::norm(result.getMat(cv::ACCESS_READ), expected, cv::NORM_INF);
    std::printf("%s differs by %g\n", filter.name, error);
    if (error <= filter.tolerance) ++agreeing;
  }
  std::printf("%d filters agree with the CPU\n", agreeing);
  return agreeing == std::ssize(filters()) ? 0 : 1;
}
