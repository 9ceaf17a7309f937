#include <gmock/gmock.h>

#include "tests/system/icd/harness/device_test.h"

namespace genvk::icd {
namespace {

/// The fixture's layouts have no binding flags, which only the validation layer would miss.
class PartiallyBound : public DeviceTest {
 protected:
  PartiallyBound() { validate = false; }
};

TEST_F(PartiallyBound, DescriptorsMayBeFreedBeforeOrAfterTheyAreRecorded) {
  ASSERT_EQ(features12.descriptorBindingPartiallyBound, VK_TRUE);
  const TestBuffer used = make_buffer({0, 7});
  const TestLayout layout = make_layout({{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC, 3}});
  bind(make_pipeline(pipeline_info(layout, R"(
    layout(binding = 0) buffer B { uint which, value; } b[3];
    void main() { b[b[0].which].value += 1; })")));
  VkDescriptorSet set = make_set(layout);
  const size_t before_late = cleanup_count();
  const TestBuffer freed_late = make_buffer({0, 0});
  const size_t before_early = cleanup_count();
  const TestBuffer freed_early = make_buffer({0, 0});
  const VkDescriptorBufferInfo infos[] = {used.whole(), freed_late.whole(), freed_early.whole()};
  write(set, 0,
        {.descriptorCount = 3,
         .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC,
         .pBufferInfo = infos});

  clean_up_to(before_early);
  bind(layout, set, {0, 0, 0});
  vkCmdDispatch(commands, 1, 1, 1);
  clean_up_to(before_late);
  run();
  EXPECT_THAT(used.words(), testing::ElementsAre(0, 8));
}

}  // namespace
}  // namespace genvk::icd
