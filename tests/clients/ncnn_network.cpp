// Runs an ncnn network with seeded weights on the GPU, with ncnn's default options, and prints how
// far its output is from the CPU's in single precision.
//
// Usage: ncnn_network NETWORK.param
#include <datareader.h>
#include <gpu.h>
#include <net.h>

#include <cmath>
#include <cstdio>
#include <cstring>
#include <random>
#include <stdexcept>
#include <vector>

namespace {

constexpr int kImageSize = 24;
constexpr int kImageChannels = 3;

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

std::vector<float> infer(const char* network, bool on_gpu) {
  ncnn::Net net;
  net.opt.use_vulkan_compute = on_gpu;
  if (!on_gpu) {
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = false;
    net.opt.use_bf16_storage = false;
  }
  if (net.load_param(network) != 0 || net.load_model(SeededWeights()) != 0)
    throw std::runtime_error("ncnn cannot load the network");

  ncnn::Mat input(kImageSize, kImageSize, kImageChannels);
  for (size_t i = 0; i < input.total(); ++i) input[i] = std::sin(static_cast<float>(i) * 0.37F);
  ncnn::Mat output;
  ncnn::Extractor extractor = net.create_extractor();
  if (extractor.input("in", input) != 0 || extractor.extract("out", output) != 0)
    throw std::runtime_error("ncnn cannot run the network");
  const ncnn::Mat flat = output.reshape(output.w * output.h * output.c);
  const float* values = flat;
  return {values, values + flat.w};
}

void compare(const char* network) {
  if (ncnn::get_gpu_count() == 0) throw std::runtime_error("ncnn finds no GPU");
  const std::vector<float> expected = infer(network, false);
  const std::vector<float> actual = infer(network, true);
  if (actual.size() != expected.size()) throw std::runtime_error("the outputs differ in size");
  double squared_error = 0;
  double squared_size = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    squared_error += std::pow(actual[i] - expected[i], 2);
    squared_size += std::pow(expected[i], 2);
  }
  std::printf("%zu values, relative error %g\n", expected.size(),
              std::sqrt(squared_error / squared_size));
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::runtime_error("usage: ncnn_network NETWORK.param");
    compare(argv[1]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  ncnn::destroy_gpu_instance();
}
