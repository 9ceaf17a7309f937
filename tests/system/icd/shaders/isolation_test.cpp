// With robust access, no index reaches memory outside the range that is bound.
#include <algorithm>

#include "tests/system/icd/harness/device_test.h"

namespace genvk::icd {
namespace {

using testing::Each;

constexpr uint32_t kSecret = 0x5ec2e7aa;
constexpr uint32_t kRangeStart = 1024;
constexpr uint32_t kRangeBytes = 64;

/// A range of zeros, between secrets in the same buffer.
class Isolation : public DeviceTest {
 protected:
  /// `access` uses the range `d` at index `i`, and ors what it reads into `seen`.
  void expect_contained(const std::string& declaration, const std::string& access,
                        VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER) {
    SCOPED_TRACE(declaration + access);
    Words expected(1024, kSecret);
    std::fill_n(&expected[kRangeStart / 4], kRangeBytes / 4, 0);
    const TestBuffer data = make_buffer(expected);
    const TestBuffer seen = make_buffer(Words(1));
    const VkDescriptorBufferInfo range{data.handle, kRangeStart, kRangeBytes};
    VkBufferView view = make(vkCreateBufferView, vkDestroyBufferView,
                             {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                              .buffer = data.handle,
                              .format = VK_FORMAT_R32_UINT,
                              .offset = kRangeStart,
                              .range = kRangeBytes});
    const TestLayout layout = make_layout({{}, {type}});
    VkDescriptorSet set = make_set(layout, {seen});
    write(set, 1, {.descriptorType = type, .pBufferInfo = &range, .pTexelBufferView = &view});
    // Indices around the range, and around each power of two at which an offset might wrap. They
    // differ from lane to lane at first, and then not.
    bind(make_pipeline(pipeline_info(layout, R"(
      #extension GL_EXT_shader_explicit_arithmetic_types : require
      #extension GL_EXT_shader_atomic_int64 : require
      layout(local_size_x = 64) in;
      layout(binding = 0) buffer Out { uint o; };
      layout(binding = 1)" + declaration + R"(
      uint seen = 0;
      void touch(int i) { )" + access + R"( }
      void main() {
        const int around = int(2u << gl_WorkGroupID.x);
        touch(around + int(gl_LocalInvocationIndex) - 32);
        for (int i = -6; i < 6; ++i) touch(around + i);
        atomicOr(o, seen);
      })")));
    bind(layout, set);
    vkCmdDispatch(commands, 32, 1, 1);
    run();
    EXPECT_THAT(seen.words(), Each(0));
    EXPECT_EQ(data.words(), expected);
    commands = make_commands();
  }

  static std::string array_of(const std::string& type) {
    return ") buffer Data { " + type + " d[]; };";
  }
};

TEST_F(Isolation, HoldsForLoadsAndStoresOfEverySize) {
  for (const std::string type : {"uint8_t", "uint16_t", "uint", "uint64_t"}) {
    expect_contained(array_of(type), "seen |= uint(d[i] | d[i + 1] | d[i + 2] | d[i + 3]);");
    expect_contained(array_of(type), "d[i] = d[i + 1] = d[i + 2] = d[i + 3] = " + type + "(0);");
  }
  expect_contained(array_of("uvec4"), "seen |= d[i].x | d[i].w; d[i + 1] = uvec4(0);");
}

TEST_F(Isolation, HoldsForAtomics) {
  expect_contained(array_of("uint"), "seen |= atomicExchange(d[i], 0);");
  if (!features12.shaderBufferInt64Atomics) return;
  expect_contained(array_of("uint64_t"), "seen |= uint(atomicExchange(d[i], 0ul));");
}

TEST_F(Isolation, HoldsForUniformAndTexelBuffers) {
  expect_contained(") uniform Data { uvec4 d[256]; };", "seen |= d[i].x | d[i].w | d[5].y;",
                   VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER);
  expect_contained(") uniform usamplerBuffer d;", "seen |= texelFetch(d, i).x;",
                   VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER);
  expect_contained(", r32ui) uniform uimageBuffer d;",
                   "seen |= imageLoad(d, i).x | imageAtomicExchange(d, i, 0);"
                   "imageStore(d, i, uvec4(0));",
                   VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER);
}

}  // namespace
}  // namespace genvk::icd
