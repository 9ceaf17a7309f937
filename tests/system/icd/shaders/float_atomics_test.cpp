// Atomic float additions give, bit for bit, the results of some serial order.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>

#include "tests/system/icd/harness/device_test.h"

namespace genvk::icd {
namespace {

/// A workgroup's last thread is not full.
constexpr uint32_t kGroupSize = 70;
constexpr uint32_t kGroups = 2;
constexpr uint32_t kInvocations = kGroups * kGroupSize;

/// Cells are numbered through two buffers, and then through each workgroup's shared memory.
constexpr const char* kShader = R"(
  #extension GL_EXT_shader_atomic_float : require
  #extension GL_EXT_buffer_reference : require
  #extension GL_EXT_nonuniform_qualifier : require
  const uint kGroupSize = {0}, kCells = {1};
  layout(local_size_x = kGroupSize) in;
  struct Addition {{ uint cell; float addend, old; }};
  layout(binding = 0) buffer Log {{ Addition log[]; }};
  layout(binding = 1) buffer Shown {{ float shown[]; }};
  layout(binding = 2) buffer Cells {{ float cells[]; }} buffers[2];
  layout(buffer_reference) buffer Far {{ float cells[]; }};
  layout(push_constant) uniform P {{ Far far; }};
  shared float near[kGroupSize];
  uint i = gl_GlobalInvocationID.x, lane = gl_LocalInvocationIndex, entry = i * {2}u;

  #define ADD(number, place) {{ \
    float addend = 0.1 * float(entry * entry % 23u + 1u); \
    log[entry++] = Addition(number, addend, atomicAdd(place, addend)); }}
  #define IN_BUFFER(which, n) ADD((which) * kCells + (n), buffers[nonuniformEXT(which)].cells[n])
  #define AT_ADDRESS(n) ADD(n, far.cells[n])
  #define IN_SHARED(n) ADD(2u * kCells + gl_WorkGroupID.x * kGroupSize + (n), near[n])

  void main() {{
    near[lane] = 0.0;
    barrier();
    {3}
    barrier();
    shown[i] = near[lane];
  }})";

class FloatAtomics : public DeviceTest {
 protected:
  FloatAtomics() {
    extra_extension = "VK_EXT_shader_atomic_float";
    extra_features = &atomic_features_;
  }

  /// In `body`, an invocation makes at most `most` additions. All together must make `total`.
  void expect_serial_order(const std::string& body, uint32_t most, size_t total) {
    const TestBuffer log = make_buffer(Words(size_t{3} * most * kInvocations));
    const std::vector cells{make_buffer(Words(kInvocations)), make_buffer(Words(kInvocations)),
                            make_buffer(Words(kInvocations))};
    dispatch(fmt::format(fmt::runtime(kShader), kGroupSize, kInvocations, most, body), log, cells);

    // Addends are positive, so the old values of a cell give the order of its additions.
    std::map<uint32_t, std::multimap<float, float>> additions;
    const Words words = log.words();
    for (size_t i = 0; i < words.size(); i += 3) {
      if (words[i + 1] == 0) continue;
      additions[words[i]].emplace(std::bit_cast<float>(words[i + 2]),
                                  std::bit_cast<float>(words[i + 1]));
    }
    size_t count = 0;
    for (uint32_t cell = 0; cell < cells.size() * kInvocations; ++cell) {
      float sum = 0;
      for (const auto& [old, addend] : additions[cell]) {
        ASSERT_EQ(old, sum) << "cell " << cell;
        sum += addend;
        ++count;
      }
      ASSERT_EQ(std::bit_cast<float>(cells[cell / kInvocations].data()[cell % kInvocations]), sum)
          << "cell " << cell;
    }
    EXPECT_EQ(count, total);
  }

 private:
  void dispatch(const std::string& glsl, const TestBuffer& log,
                const std::vector<TestBuffer>& cells) {
    const TestLayout layout = make_layout({{}, {}, {.count = 2}});
    VkDescriptorSet set = make_set(layout, {log, cells[2]});
    for (const uint32_t element : {0, 1}) {
      const VkDescriptorBufferInfo whole = cells[element].whole();
      write(set, 2,
            {.dstArrayElement = element,
             .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
             .pBufferInfo = &whole});
    }
    const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                         cells[0].handle};
    const uint64_t address = vkGetBufferDeviceAddress(device, &info);
    bind(make_pipeline(pipeline_info(layout, glsl)));
    bind(layout, set);
    push(layout, {static_cast<uint32_t>(address), static_cast<uint32_t>(address >> 32)});
    vkCmdDispatch(commands, kGroups, 1, 1);
    run();
  }

  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomic_features_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
};

TEST_F(FloatAtomics, AddToOneAddress) {
  expect_serial_order("IN_BUFFER(1u, 5u) AT_ADDRESS(7u) IN_SHARED(3u)", 3, 3 * kInvocations);
}

TEST_F(FloatAtomics, AddToAFewAddresses) {
  expect_serial_order("IN_BUFFER(i % 2u, i % 3u) AT_ADDRESS(9u + i / 5u) IN_SHARED(i * i % 7u)", 3,
                      3 * kInvocations);
}

TEST_F(FloatAtomics, AddToAddressesThatNoLanesShare) {
  expect_serial_order("IN_BUFFER(1u, i) AT_ADDRESS(i % 32u) IN_SHARED(lane) IN_SHARED(lane)", 4,
                      4 * kInvocations);
}

TEST_F(FloatAtomics, LeaveOutTheLanesThatAreInactive) {
  expect_serial_order(R"(if (i % 5u == 2u) IN_BUFFER(0u, 0u) else IN_SHARED(i % 2u)
                         if (lane == 33u) IN_BUFFER(1u, 0u)
                         for (uint k = 0u; k < i % 4u; ++k) IN_BUFFER(1u, 1u + k))",
                      5, kInvocations + kGroups + kInvocations / 4 * 6);
}

TEST_F(FloatAtomics, SumThePeersInALoopWhereThereAreManyAtomics) {
  std::string body;
  for (int i = 0; i < 9; ++i) body += fmt::format("IN_BUFFER(0u, {0}u) IN_SHARED(i % 2u) ", i);
  expect_serial_order(body, 18, 18 * kInvocations);
}

}  // namespace
}  // namespace genvk::icd
