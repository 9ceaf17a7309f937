// Runs an ncnn network with seeded weights on the GPU, with ncnn's default options, and fails if
// its output is far from the CPU's in single precision.
//
// Usage: ncnn_network NETWORK.param [WIDTH HEIGHT CHANNELS [fp32]]
//
// The input has no third dimension if CHANNELS is 0. "fp32" turns off half floats on the GPU too.
#include <datareader.h>
#include <gpu.h>
#include <net.h>

#include <cmath>
#include <cstdio>
#include <cstring>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

/// By default ncnn computes in half floats, which have three decimal digits.
constexpr double kMaxError = 0.005;

struct Job {
  const char* network = nullptr;
  int width = 24;
  int height = 24;
  int channels = 3;
  bool may_use_halves = true;
};

/// Stands in for a file of weights, and gives every network the same ones.
class SeededWeights : public ncnn::DataReader {
 public:
  size_t read(void* data, size_t bytes) const override {
    // ncnn reads four bytes that name the encoding before each array of weights, and 0 means
    // floats. No layer of the network has an array of one value, which would look the same.
    std::vector<float> values(bytes / sizeof(float));
    if (values.size() > 1) {
      std::normal_distribution<float> normal(0, 0.1F);
      for (float& value : values) value = normal(random_);
    }
    std::memcpy(data, values.data(), bytes);
    return bytes;
  }

 private:
  mutable std::mt19937 random_{1};
};

std::vector<float> infer(const Job& job, bool on_gpu) {
  ncnn::Net net;
  net.opt.use_vulkan_compute = on_gpu;
  if (!on_gpu || !job.may_use_halves) {
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = false;
    net.opt.use_bf16_storage = false;
  }
  if (net.load_param(job.network) != 0 || net.load_model(SeededWeights()) != 0)
    throw std::runtime_error("ncnn cannot load the network");

  ncnn::Mat input = job.channels == 0 ? ncnn::Mat(job.width, job.height)
                                      : ncnn::Mat(job.width, job.height, job.channels);
  for (size_t i = 0; i < input.total(); ++i) input[i] = std::sin(static_cast<float>(i) * 0.37F);
  ncnn::Mat output;
  ncnn::Extractor extractor = net.create_extractor();
  if (extractor.input("in", input) != 0 || extractor.extract("out", output) != 0)
    throw std::runtime_error("ncnn cannot run the network");
  const ncnn::Mat flat = output.reshape(output.w * output.h * output.d * output.c);
  const float* values = flat;
  return {values, values + flat.w};
}

bool agrees(const Job& job) {
  if (ncnn::get_gpu_count() == 0) throw std::runtime_error("ncnn finds no GPU");
  const std::vector<float> expected = infer(job, false);
  const std::vector<float> actual = infer(job, true);
  if (actual.size() != expected.size()) throw std::runtime_error("the outputs differ in size");
  double squared_error = 0;
  double squared_size = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    squared_error += std::pow(actual[i] - expected[i], 2);
    squared_size += std::pow(expected[i], 2);
  }
  const double error = std::sqrt(squared_error / squared_size);
  std::printf("%zu values, relative error %g\n", expected.size(), error);
  return error < kMaxError;
}

Job job_of(int argc, char** argv) {
  if (argc == 2) return {argv[1]};
  if (argc == 5 || (argc == 6 && argv[5] == std::string("fp32")))
    return {argv[1], std::stoi(argv[2]), std::stoi(argv[3]), std::stoi(argv[4]), argc == 5};
  throw std::runtime_error("usage: ncnn_network NETWORK.param [WIDTH HEIGHT CHANNELS [fp32]]");
}

}  // namespace

int main(int argc, char** argv) try {
  const bool is_right = agrees(job_of(argc, argv));
  ncnn::destroy_gpu_instance();
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
