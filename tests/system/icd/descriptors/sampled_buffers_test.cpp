// Buffers that a kernel reads through the sampler, as texels, whatever descriptor names them.
#include <numeric>
#include <string>

#include "tests/system/icd/harness/device_test.h"

namespace genvk::icd {
namespace {

constexpr uint32_t kLanes = 16;

/// A kernel of little else than vector loads from `table`, so that some go to the sampler.
std::string summing(const std::string& table) {
  return R"(
    layout(local_size_x = 16) in;
    layout(binding = 0) buffer Out { uint o[]; };
    )" + table +
         R"(
    void main() {
      uint lane = gl_LocalInvocationID.x;
      uvec4 sum = t[lane] + 2u * t[lane ^ 1u] + 3u * t[lane ^ 2u] + 4u * t[lane ^ 15u];
      o[lane] = sum.x + sum.y + sum.z + sum.w;
    })";
}
const std::string kStorage = "layout(binding = 1) readonly buffer T { uvec4 t[]; };";
const std::string kUniform = "layout(binding = 1) uniform T { uvec4 t[16]; };";

Words counting_from(uint32_t first, size_t count = size_t{4} * kLanes) {
  Words words(count);
  std::iota(words.begin(), words.end(), first);
  return words;
}

/// What the kernel gives for a table that counts up from `first`.
Words sums_from(uint32_t first) {
  const auto vector = [&](uint32_t index) { return 4 * first + 16 * index + 6; };
  Words sums;
  for (uint32_t i = 0; i < kLanes; ++i)
    sums.push_back(vector(i) + 2 * vector(i ^ 1) + 3 * vector(i ^ 2) + 4 * vector(i ^ 15));
  return sums;
}

class SampledBuffers : public DeviceTest {
 protected:
  /// The usual device of the tests has exact bounds, under which no buffer is sampled.
  void SetUp() override {
    create_instance();
    const float priority = 1;
    const VkDeviceQueueCreateInfo queues{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueCount = 1,
                                         .pQueuePriorities = &priority};
    const VkPhysicalDeviceInlineUniformBlockFeatures inline_blocks{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_INLINE_UNIFORM_BLOCK_FEATURES, nullptr, VK_TRUE};
    const char* const extension = "VK_EXT_inline_uniform_block";
    const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .pNext = &inline_blocks,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queues,
                                  .enabledExtensionCount = 1,
                                  .ppEnabledExtensionNames = &extension};
    check(vkCreateDevice(physical, &info, nullptr, &device));
    at_end([this] { vkDestroyDevice(device, nullptr); });
    vkGetDeviceQueue(device, 0, 0, &queue);
    create_commands();
  }

  /// Dispatches the kernel with its table as `update` says, and returns its output.
  TestBuffer sum(const std::string& table, Binding binding, VkWriteDescriptorSet update,
                 const Words& offsets = {}) {
    const TestBuffer out = make_buffer(Words(kLanes, 1));
    const TestLayout layout = make_layout({{}, binding});
    bind(make_pipeline(pipeline_info(layout, summing(table))));
    VkDescriptorSet set = make_set(layout, {out});
    update.descriptorCount = binding.count;
    update.descriptorType = binding.type;
    write(set, 1, update);
    bind(layout, set, offsets);
    vkCmdDispatch(commands, 1, 1, 1);
    return out;
  }
};

TEST_F(SampledBuffers, ShowWhatAnEarlierDispatchHasWritten) {
  const TestBuffer table = make_buffer(counting_from(0));
  const VkDescriptorBufferInfo whole = table.whole();
  const TestBuffer before = sum(kStorage, {}, {.pBufferInfo = &whole});
  barrier();
  bind_shader(R"(
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer T { uint t[]; };
    void main() { t[gl_LocalInvocationID.x] += 100u; })",
              {table});
  vkCmdDispatch(commands, 1, 1, 1);
  barrier();
  const TestBuffer after = sum(kStorage, {}, {.pBufferInfo = &whole});
  run();
  EXPECT_EQ(before.words(), sums_from(0));
  EXPECT_EQ(after.words(), sums_from(100));
}

TEST_F(SampledBuffers, FollowADynamicOffset) {
  const TestBuffer table = make_buffer(counting_from(0, 128));
  const VkDescriptorBufferInfo range{table.handle, 64, 256};
  const TestBuffer out =
      sum(kUniform, {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC}, {.pBufferInfo = &range}, {128});
  run();
  EXPECT_EQ(out.words(), sums_from(48));
}

TEST_F(SampledBuffers, MayBeAnInlineBlock) {
  const Words table = counting_from(7);
  const VkWriteDescriptorSetInlineUniformBlock block{
      VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_INLINE_UNIFORM_BLOCK, nullptr, 256, table.data()};
  const TestBuffer out =
      sum(kUniform, {VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK, 256}, {.pNext = &block});
  run();
  EXPECT_EQ(out.words(), sums_from(7));
}

TEST_F(SampledBuffers, MayBeTheShadersOwnConstants) {
  std::string table = "const uvec4 t[] = uvec4[](";
  for (uint32_t i = 0; i < kLanes; ++i)
    table += (i == 0 ? "" : ", ") + ("uvec4(0, 1, 2, 3) + " + std::to_string(4 * i + 9) + "u");
  const TestBuffer out = make_buffer(Words(kLanes));
  bind_shader(summing(table + ");"), {out});
  vkCmdDispatch(commands, 1, 1, 1);
  run();
  EXPECT_EQ(out.words(), sums_from(9));
}

/// The simulator fails if the sampler's cache may hold the same memory in both formats.
TEST_F(SampledBuffers, MayFollowATexelBufferOfAnotherFormatWithNoBarrier) {
  const TestBuffer table = make_buffer(counting_from(0));
  const TestBuffer texel = make_buffer({0});
  const TestLayout layout = make_layout({{}, {VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER}});
  bind(make_pipeline(pipeline_info(layout, R"(
    layout(local_size_x = 1) in;
    layout(binding = 0) buffer Out { uint o; };
    layout(binding = 1) uniform usamplerBuffer t;
    void main() { o = texelFetch(t, 5).x; })")));
  VkBufferView view = make(vkCreateBufferView, vkDestroyBufferView,
                           {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                            .buffer = table.handle,
                            .format = VK_FORMAT_R32_UINT,
                            .range = VK_WHOLE_SIZE});
  VkDescriptorSet set = make_set(layout, {texel});
  write(set, 1,
        {.descriptorCount = 1,
         .descriptorType = VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER,
         .pTexelBufferView = &view});
  bind(layout, set);
  vkCmdDispatch(commands, 1, 1, 1);
  const VkDescriptorBufferInfo whole = table.whole();
  const TestBuffer out = sum(kStorage, {}, {.pBufferInfo = &whole});
  run();
  EXPECT_EQ(texel.data()[0], 5);
  EXPECT_EQ(out.words(), sums_from(0));
}

}  // namespace
}  // namespace genvk::icd
