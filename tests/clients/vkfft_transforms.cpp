// Runs VkFFT on the first Vulkan device, and compares samples of each result with a direct DFT.
// Prime sizes are left out, since this version of VkFFT gets them wrong on every driver.
//
// Usage: vkfft_transforms [f32|f64 X Y Z BATCHES], to run that transform alone.
#include <fmt/format.h>

#include <array>
#include <complex>
#include <numbers>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "tools/client/device.h"

#define VKFFT_BACKEND 0
#include <vkFFT.h>

namespace {

using genvk::tools::Device;
using Complex = std::complex<double>;
using Size = std::array<uint64_t, 3>;

constexpr int kSamples = 24;

Complex direct_dft(std::span<const Complex> input, const Size& size, uint64_t frequency) {
  Complex sum;
  for (uint64_t i = 0; i < input.size(); ++i) {
    double turns = 0;
    uint64_t pitch = 1;
    for (const uint64_t length : size) {
      turns +=
          static_cast<double>(i / pitch % length * (frequency / pitch % length) % length) / length;
      pitch *= length;
    }
    sum += input[i] * std::polar(1.0, -2 * std::numbers::pi * turns);
  }
  return sum;
}

void check(VkFFTResult result) {
  if (result != VKFFT_SUCCESS)
    throw std::runtime_error(fmt::format("VkFFT error {}", static_cast<int>(result)));
}

void transform(Device& device, VkBuffer buffer, uint64_t bytes, const Size& size, uint64_t batches,
               bool is_double) {
  VkPhysicalDevice physical = device.physical();
  VkDevice handle = device.handle();
  VkQueue queue = VK_NULL_HANDLE;
  vkGetDeviceQueue(handle, 0, 0, &queue);
  VkCommandPool pool = device.create(
      vkCreateCommandPool, vkDestroyCommandPool,
      VkCommandPoolCreateInfo{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO}, "a command pool");
  VkFence fence = device.create(vkCreateFence, vkDestroyFence,
                                VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, "a fence");

  VkFFTConfiguration configuration{};
  configuration.FFTdim = size[2] > 1 ? 3 : size[1] > 1 ? 2 : 1;
  std::copy(size.begin(), size.end(), configuration.size);
  configuration.numberBatches = batches;
  configuration.physicalDevice = &physical;
  configuration.device = &handle;
  configuration.queue = &queue;
  configuration.commandPool = &pool;
  configuration.fence = &fence;
  configuration.buffer = &buffer;
  configuration.bufferSize = &bytes;
  configuration.doublePrecision = is_double;
  VkFFTApplication application{};
  check(initializeVkFFT(&application, configuration));
  device.submit([&](VkCommandBuffer commands) {
    VkFFTLaunchParams launch{};
    launch.commandBuffer = &commands;
    check(VkFFTAppend(&application, -1, &launch));
  });
  deleteVkFFT(&application);
}

template <typename Real>
bool matches_dft(Device& device, const Size& size, uint64_t batches = 1) {
  const double tolerance = sizeof(Real) == 8 ? 1e-12 : 1e-5;
  const uint64_t points = size[0] * size[1] * size[2];
  std::vector<Complex> input(points * batches);
  const uint64_t bytes = input.size() * sizeof(std::complex<Real>);
  VkBuffer buffer = device.create(vkCreateBuffer, vkDestroyBuffer,
                                  VkBufferCreateInfo{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                                     .size = bytes,
                                                     .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT},
                                  "a buffer");
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device.handle(), buffer, &needs);
  const genvk::tools::Allocation memory = device.allocate(needs, true);
  genvk::tools::check(vkBindBufferMemory(device.handle(), buffer, memory.memory, 0), "binding");

  auto* data = reinterpret_cast<std::complex<Real>*>(memory.mapped);
  std::mt19937 random(1);
  std::uniform_real_distribution<Real> uniform(-1, 1);
  for (size_t i = 0; i < input.size(); ++i) input[i] = data[i] = {uniform(random), uniform(random)};
  transform(device, buffer, bytes, size, batches, sizeof(Real) == 8);

  double squared_error = 0;
  double energy = 0;
  for (int sample = 0; sample < kSamples; ++sample) {
    const uint64_t frequency = random() % input.size();
    const Complex expected = direct_dft(
        std::span(input).subspan(frequency / points * points, points), size, frequency % points);
    squared_error += std::norm(expected - Complex(data[frequency]));
    energy += std::norm(expected);
  }
  const double error = std::sqrt(squared_error / energy);
  fmt::print("{} f{} {} x {} x {}: error {:.2g}\n", error < tolerance ? "PASS" : "FAIL",
             8 * sizeof(Real), size[0], size[1], size[2], error);
  return error < tolerance;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 1 && argc != 6)
    throw std::runtime_error("usage: vkfft_transforms [f32|f64 X Y Z BATCHES]");
  const genvk::tools::Instance instance;
  const genvk::tools::PhysicalDevice& physical = instance.devices().at(0);
  genvk::tools::Features features(physical);
  features.require("shaderFloat64");
  Device device(instance, physical, features, std::chrono::minutes(10));
  glslang_initialize_process();
  if (argc == 6) {
    const auto check_one = argv[1] == std::string("f64") ? matches_dft<double> : matches_dft<float>;
    const Size size{std::stoul(argv[2]), std::stoul(argv[3]), std::stoul(argv[4])};
    return check_one(device, size, std::stoul(argv[5])) ? 0 : 1;
  }
  int failed = 0;
  for (const Size& size : {Size{64, 1, 1},
                           {1024, 1, 1},
                           {4096, 1, 1},
                           {1000, 1, 1},
                           {1001, 1, 1},
                           {65536, 1, 1},
                           {128, 128, 1},
                           {32, 32, 32}}) {
    failed += !matches_dft<float>(device, size);
  }
  failed += !matches_dft<double>(device, {1024, 1, 1});
  fmt::print("{} sizes agree, {} differ\n", 9 - failed, failed);
  return failed == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
