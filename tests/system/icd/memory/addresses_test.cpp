// Device addresses and private memory. Before Broadwell and on Cherryview, the simulator moves
// every object between submissions, as the kernel may.
#include <fmt/format.h>

#include "tests/system/icd/harness/device_test.h"

namespace genvk::icd {
namespace {

using testing::Each;
using testing::ElementsAre;

Words words_of(uint64_t address) {
  return {static_cast<uint32_t>(address), static_cast<uint32_t>(address >> 32)};
}

class Addresses : public DeviceTest {
 protected:
  uint64_t address_of(const TestBuffer& buffer) const {
    const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                         buffer.handle};
    return vkGetBufferDeviceAddress(device, &info);
  }

  VkDeviceMemory allocate_unused() const {
    const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                          .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, 4096};
    VkDeviceMemory memory = VK_NULL_HANDLE;
    check(vkAllocateMemory(device, &info, nullptr, &memory));
    return memory;
  }

  void dispatch_on(uint64_t address, const TestBuffer& out, const std::string& glsl) {
    const TestLayout layout = bind_shader(R"(
      #extension GL_EXT_buffer_reference2 : require
      #extension GL_EXT_shader_explicit_arithmetic_types : require
      layout(binding = 0) buffer Output { uint o[]; };
      layout(push_constant) uniform P { uint64_t start; };)" +
                                              glsl,
                                          {out});
    push(layout, words_of(address));
    vkCmdDispatch(commands, 1, 1, 1);
  }
};

TEST_F(Addresses, LeadThroughMemoryThatComesAndGoesAfterRecording) {
  const TestBuffer out = make_buffer({0});
  const TestBuffer head = make_buffer({0, 0, 1, 0});
  dispatch_on(address_of(head), out, R"(
    layout(buffer_reference, buffer_reference_align = 8) buffer Node { uint64_t next; uint value, visits; };
    void main() {
      o[0] = 0;
      for (uint64_t at = start; at != 0; at = Node(at).next) {
        o[0] = o[0] * 10 + Node(at).value;
        atomicAdd(Node(at).visits, 1);
      }
    })");
  end();
  TestBuffer tail = head;
  for (uint32_t value = 2; value <= 4; ++value) {
    VkDeviceMemory unused = allocate_unused();
    const TestBuffer node = make_buffer({0, 0, value, 0});
    vkFreeMemory(device, unused, nullptr);
    std::ranges::copy(words_of(address_of(node)), tail.data());
    tail = node;
    submit();
    check(vkQueueWaitIdle(queue));
  }
  EXPECT_THAT(out.words(), ElementsAre(1234));
  EXPECT_EQ(head.data()[3], 3);
  EXPECT_EQ(tail.data()[3], 1);
}

TEST_F(Addresses, MayLeaveTheirBufferAndComeBack) {
  const TestBuffer hidden = make_buffer({5, 6, 7});
  const TestBuffer out = make_buffer({0xfffffff0, 0, 1 << 20});
  dispatch_on(address_of(hidden) - 16 * uint64_t{0xfffffff0}, out, R"(
    layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint value; };
    void main() {
      uint64_t near = start + 16 * uint64_t(o[0]);
      uint64_t far = near ^ uint64_t(o[2]) << 32;
      o[0] = Word(near + 4).value;
      o[1] = Word((far ^ 1ul << 52) + 8).value;
    })");
  run();
  EXPECT_THAT(out.words(), ElementsAre(6, 7, 1 << 20));
}

TEST_F(Addresses, DifferFromLaneToLane) {
  Words table;
  std::vector<TestBuffer> targets;
  for (uint32_t i = 0; i < 20; ++i) {
    targets.push_back(make_buffer({i, 0}));
    for (const uint32_t word : words_of(address_of(targets.back()))) table.push_back(word);
  }
  dispatch_on(address_of(make_buffer(table)), make_buffer({0}), R"(
    layout(local_size_x = 20) in;
    layout(buffer_reference, buffer_reference_align = 4) buffer Target { uint value; uint8_t bytes[]; };
    layout(buffer_reference, buffer_reference_align = 8) buffer Table { Target targets[]; };
    void main() {
      Target target = Table(start).targets[gl_LocalInvocationIndex];
      target.bytes[1] = uint8_t(target.value);
    })");
  run();
  for (uint32_t i = 0; i < 20; ++i) EXPECT_THAT(targets[i].words(), ElementsAre(i, i << 8));
}

using PrivateArrays = DeviceTest;

/// The larger is past the scratch space of Ivy Bridge.
TEST_F(PrivateArrays, OfEveryThreadAndDispatchStayApart) {
  std::vector<TestBuffer> mistakes;
  for (const uint32_t length : {100, 1000}) {
    mistakes.push_back(make_buffer(Words(64 * 6, 99)));
    bind_shader(fmt::format(R"(
      layout(local_size_x = 64) in;
      layout(binding = 0) buffer Output {{ uint o[]; }};
      void main() {{
        uint id = gl_GlobalInvocationID.x, wrong = 0, values[{0}];
        for (uint i = 0; i < {0}; ++i) values[(i + id) % {0}] = id << 16 | (i + id) % {0};
        barrier();
        for (uint i = 0; i < {0}; ++i) wrong += uint(values[i] != (id << 16 | i));
        o[id] = wrong;
      }})",
                            length),
                {mistakes.back()});
    vkCmdDispatch(commands, 6, 1, 1);
  }
  run();
  for (const TestBuffer& buffer : mistakes) EXPECT_THAT(buffer.words(), Each(0));
}

}  // namespace
}  // namespace genvk::icd
