// Descriptor updates that do not fit their set. Vulkan forbids them, but real programs make them.
#include "tests/system/icd/descriptors/bindless_test.h"

namespace genvk::icd {
namespace {

using testing::ElementsAre;

constexpr VkDescriptorType kInline = VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK;
/// Enough to wreck the host's heap.
constexpr uint32_t kMany = 4000;

/// On Gen9 the sets lie side by side in the descriptor heap.
class StrayUpdates : public Bindless {
 protected:
  StrayUpdates() { validate = false; }
  void SetUp() override {
    DeviceTest::SetUp();
    flags = features12.descriptorIndexing == VK_TRUE ? kAfterBind | kPartial : kPartial;
  }

  std::vector<VkDescriptorBufferInfo> many(uint32_t value) {
    return {kMany, make_buffer({value}).whole()};
  }
  void fill(VkDescriptorSet set, uint32_t binding, uint32_t element, uint32_t count,
            uint32_t value) {
    write(set, binding,
          {.dstArrayElement = element,
           .descriptorCount = count,
           .descriptorType = kStorage,
           .pBufferInfo = many(value).data()});
  }
  void fill_bytes(VkDescriptorSet set, uint32_t binding, uint32_t offset, const Words& words) {
    const VkWriteDescriptorSetInlineUniformBlock block{
        VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_INLINE_UNIFORM_BLOCK, nullptr,
        static_cast<uint32_t>(4 * words.size()), words.data()};
    write(set, binding,
          {.pNext = &block,
           .dstArrayElement = offset,
           .descriptorCount = block.dataSize,
           .descriptorType = kInline});
  }
  void copy(VkCopyDescriptorSet copy) {
    copy.sType = VK_STRUCTURE_TYPE_COPY_DESCRIPTOR_SET;
    vkUpdateDescriptorSets(device, 0, nullptr, 1, &copy);
  }

  /// Makes `first` and `second`: a buffer, and then an array of two, all of which hold 1.
  void make_neighbours(uint32_t array_length = 2, VkDescriptorBindingFlags more = 0) {
    lay_out({{kStorage, 1, flags}, {kStorage, array_length, flags | more}});
    for (VkDescriptorSet* set : {&first, &second}) {
      *set = make_late_set(2);
      fill(*set, 0, 0, 3, 1);
    }
  }
  void expect_contents(const Words& of_first, const Words& of_second) {
    VkPipeline pipeline = compile(R"(
      layout(set = 1, binding = 0) buffer A { uint a; };
      layout(set = 1, binding = 1) buffer B { uint b; } array[2];
      void main() { o[0] = a; o[1] = array[0].b; o[2] = array[1].b; })");
    const TestBuffer outputs[] = {dispatch(pipeline, first, Words(3)),
                                  dispatch(pipeline, second, Words(3))};
    run();
    EXPECT_EQ(outputs[0].words(), of_first);
    EXPECT_EQ(outputs[1].words(), of_second);
  }

  VkDescriptorBindingFlags flags = 0;
  VkDescriptorSet first = VK_NULL_HANDLE;
  VkDescriptorSet second = VK_NULL_HANDLE;
};

TEST_F(StrayUpdates, OfWritesKeepWhatFits) {
  make_neighbours();
  fill(first, 1, 1, kMany, 2);
  fill(first, 1, 2, 1, 3);
  fill(first, 0, UINT32_MAX, 2, 4);
  fill(first, 7, 0, 1, 5);
  fill_bytes(first, 0, 0, Words(kMany));
  expect_contents({1, 1, 2}, {1, 1, 1});
}

TEST_F(StrayUpdates, StopAtAVariableCount) {
  make_neighbours(100, kVariable);
  fill(first, 1, 0, 100, 2);
  expect_contents({1, 2, 2}, {1, 1, 1});
}

TEST_F(StrayUpdates, OfTemplatesKeepWhatFits) {
  make_neighbours();
  const VkDescriptorUpdateTemplateEntry entries[] = {
      {9, 0, 1, kStorage}, {1, 0, kMany, kStorage, 0, sizeof(VkDescriptorBufferInfo)}};
  vkUpdateDescriptorSetWithTemplate(
      device, first,
      make(vkCreateDescriptorUpdateTemplate, vkDestroyDescriptorUpdateTemplate,
           {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO,
            .descriptorUpdateEntryCount = 2,
            .pDescriptorUpdateEntries = entries}),
      many(2).data());
  expect_contents({1, 2, 2}, {1, 1, 1});
}

TEST_F(StrayUpdates, OfCopiesStopAtTheEndOfEitherSet) {
  make_neighbours();
  fill(second, 0, 0, 1, 2);
  fill(second, 1, 1, 1, 3);
  copy({{}, nullptr, second, 0, 0, first, 1, 1, kMany});
  copy({{}, nullptr, second, 1, 1, first, 0, 0, kMany});
  copy({{}, nullptr, second, 5, 0, first, 0, 0, 1});
  copy({{}, nullptr, second, 0, 0, first, 5, 0, 1});
  expect_contents({3, 1, 2}, {2, 1, 3});
}

TEST_F(StrayUpdates, OfInlineBlocksStopAtABindingOfAnotherType) {
  lay_out({{kInline, 4, flags}, {kInline, 4, flags}, {kStorage, 1, flags}});
  VkDescriptorSet set = make_late_set();
  VkDescriptorSet source = make_late_set();
  fill(set, 2, 0, 1, 7);
  fill_bytes(source, 0, 0, {5, 5});
  fill_bytes(set, 0, 0, Words(kMany, 2));
  fill_bytes(set, 1, 4000, {3});
  fill(set, 0, 0, 1, 4);
  copy({{}, nullptr, source, 1, 0, set, 0, 0, kMany});
  copy({{}, nullptr, source, 2, 0, set, 1, 0, 1});
  const TestBuffer out = dispatch(compile(R"(
    layout(set = 1, binding = 0) uniform A { uint a; };
    layout(set = 1, binding = 1) uniform B { uint b; };
    layout(set = 1, binding = 2) buffer C { uint c; };
    void main() { o[0] = a; o[1] = b; o[2] = c; })"),
                                  set, Words(3));
  run();
  EXPECT_THAT(out.words(), ElementsAre(5, 2, 7));
}

TEST_F(StrayUpdates, OfPushedDescriptorsKeepWhatFits) {
  const TestBuffer out = make_buffer({0});
  layout = make_layout({{}}, VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR);
  bind(compile("void main() { o[0] = 6; }"));
  const std::vector<VkDescriptorBufferInfo> buffers(kMany, out.whole());
  for (const uint32_t place : {0, 1}) {
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstBinding = place,
                                     .descriptorCount = kMany,
                                     .descriptorType = kStorage,
                                     .pBufferInfo = buffers.data()};
    DEVICE_FUNCTION(vkCmdPushDescriptorSetKHR)
    (commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout.pipeline, 0, 1, &write);
  }
  vkCmdDispatch(commands, 1, 1, 1);
  run();
  EXPECT_THAT(out.words(), ElementsAre(6));
}

}  // namespace
}  // namespace genvk::icd
