// Dispatches, and the ways of binding what they use.
#include <cstdlib>
#include <numeric>
#include <utility>

#include "tests/system/icd/harness/device_test.h"

namespace genvk::icd {
namespace {

using testing::Each;
using testing::ElementsAre;

using Dispatch = DeviceTest;
using Descriptors = DeviceTest;
using Batch = DeviceTest;

/// Binding 0 of every shader here.
std::string with_output(const std::string& glsl) {
  return "layout(binding = 0) buffer Output { uint o[]; };\n" + glsl;
}

/// Its result depends on the order of its dispatches.
const char* const kStep = R"(
  layout(push_constant) uniform P { uint step; };
  void main() { o[0] = o[0] * 3 + step; })";

/// It has several threads, so each one's copy of the counts is checked.
const char* const kCountGroups = R"(
  layout(local_size_x = 70) in;
  void main() {
    uvec3 n = gl_NumWorkGroups;
    atomicAdd(o[0], 1);
    atomicMin(o[1], n.x * 10000 + n.y * 100 + n.z);
    atomicMax(o[2], n.x * 10000 + n.y * 100 + n.z);
  })";

Words sequence(size_t size) {
  Words words(size);
  std::iota(words.begin(), words.end(), 0);
  return words;
}

TEST_F(Dispatch, RunsEachInvocationOnceInAGroupThatEndsMidThread) {
  const TestBuffer out = make_buffer(Words(35 * 6));
  bind_shader(with_output(R"(
    layout(local_size_x = 7, local_size_y = 5) in;
    void main() {
      uint group = gl_WorkGroupID.z * 2 + gl_WorkGroupID.x;
      atomicAdd(o[group * 35 + gl_LocalInvocationIndex], 1);
    })"),
              {out});
  vkCmdDispatch(commands, 2, 1, 3);
  vkCmdDispatch(commands, 2, 0, 3);
  run();
  EXPECT_THAT(out.words(), Each(1));
}

TEST_F(Dispatch, PushesAll256Bytes) {
  const TestBuffer out = make_buffer(Words(64));
  const TestLayout layout = bind_shader(with_output(R"(
    layout(local_size_x = 64) in;
    layout(push_constant) uniform P { uint p[64]; };
    void main() { o[gl_LocalInvocationIndex] = p[gl_LocalInvocationIndex]; })"),
                                        {out});
  push(layout, sequence(64));
  vkCmdDispatch(commands, 1, 1, 1);
  run();
  EXPECT_EQ(out.words(), sequence(64));
}

TEST_F(Dispatch, CountsGroupsFromTheBase) {
  const TestBuffer out = make_buffer(Words(6));
  bind_shader(with_output("void main() { o[gl_WorkGroupID.x] = gl_WorkGroupID.y + 1; }"), {out},
              VK_PIPELINE_CREATE_DISPATCH_BASE_BIT);
  vkCmdDispatchBase(commands, 3, 8, 0, 2, 1, 1);
  vkCmdDispatch(commands, 2, 1, 1);
  run();
  EXPECT_THAT(out.words(), ElementsAre(1, 1, 0, 9, 9, 0));
}

TEST_F(Dispatch, ReadsIndirectCountsAtEachSubmission) {
  const TestBuffer out = make_buffer({0, ~0U, 0});
  const TestBuffer counts = make_buffer({9, 2, 3, 1});
  bind_shader(with_output(kCountGroups), {out});
  vkCmdDispatchIndirect(commands, counts.handle, 4);
  run();
  EXPECT_THAT(out.words(), ElementsAre(70 * 6, 20301, 20301));

  counts.data()[1] = 1;
  submit();
  check(vkQueueWaitIdle(queue));
  EXPECT_THAT(out.words(), ElementsAre(70 * 9, 10301, 20301));

  counts.data()[3] = 0;
  submit();
  check(vkQueueWaitIdle(queue));
  EXPECT_THAT(out.words(), ElementsAre(70 * 9, 10301, 20301));
}

TEST_F(Dispatch, TakesIndirectCountsFromTheGpuAndThenDirectOnes) {
  const TestBuffer out = make_buffer({0, ~0U, 0});
  const TestBuffer counts = make_buffer(Words(3));
  bind_shader(with_output(kCountGroups), {out});
  vkCmdFillBuffer(commands, counts.handle, 0, VK_WHOLE_SIZE, 2);
  barrier();
  vkCmdDispatchIndirect(commands, counts.handle, 0);
  vkCmdDispatch(commands, 1, 1, 1);
  run();
  EXPECT_THAT(out.words(), ElementsAre(70 * 9, 10101, 20202));
}

TEST_F(Dispatch, KeepsItsOrderAcrossManyStateBlocksAndARecordingAnew) {
  const TestBuffer out = make_buffer({1});
  const TestLayout layout = make_layout({{}});
  VkPipeline pipeline = make_pipeline(pipeline_info(layout, with_output(kStep)));
  const VkDescriptorSet sets[] = {make_set(layout, {out}), make_set(layout, {out})};
  uint32_t expected = 1;
  for (const uint32_t steps : {600, 5}) {
    bind(pipeline);
    for (uint32_t step = 0; step < steps; ++step) {
      bind(layout, sets[step % 2]);
      push(layout, {step});
      vkCmdDispatch(commands, 1, 1, 1);
      barrier();
      expected = expected * 3 + step;
    }
    run();
    EXPECT_EQ(out.data()[0], expected);
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(commands, &begin));
  }
}

TEST_F(Dispatch, GivesLaterKernelsSharedMemoryAndScratchSpace) {
  const TestBuffer first = make_buffer({1});
  const TestBuffer shared = make_buffer(Words(1));
  const TestBuffer scratch = make_buffer(sequence(64));
  push(bind_shader(with_output(kStep), {first}), {4});
  vkCmdDispatch(commands, 1, 1, 1);
  bind_shader(with_output(R"(
    layout(local_size_x = 512) in;
    shared uint s[16384];
    void main() {
      s[gl_LocalInvocationIndex * 32 + 31] = gl_LocalInvocationIndex;
      barrier();
      atomicAdd(o[0], s[16383 - gl_LocalInvocationIndex * 32]);
    })"),
              {shared});
  vkCmdDispatch(commands, 1, 1, 1);
  bind_shader(with_output(R"(
    layout(local_size_x = 8) in;
    void main() {
      uint id = gl_GlobalInvocationID.x, table[150];
      for (uint i = 0; i <= o[id] + 80; ++i) table[i] = i + id;
      o[id] = table[o[id] + 80] - 2 * id;
    })"),
              {scratch});
  vkCmdDispatch(commands, 8, 1, 1);
  run();
  EXPECT_THAT(first.words(), ElementsAre(7));
  EXPECT_THAT(shared.words(), ElementsAre(511 * 512 / 2));
  EXPECT_THAT(scratch.words(), Each(80));
}

TEST_F(Dispatch, RunsASecondaryTwiceBetweenItsOwnDispatches) {
  const TestBuffer out = make_buffer({0});
  const auto record_step = [&](uint32_t step) {
    push(bind_shader(with_output(kStep), {out}), {step});
    vkCmdDispatch(commands, 1, 1, 1);
    barrier();
  };
  VkCommandBuffer primary =
      std::exchange(commands, make_commands(VK_COMMAND_BUFFER_LEVEL_SECONDARY));
  record_step(2);
  end();
  VkCommandBuffer secondary = std::exchange(commands, primary);
  record_step(1);
  const VkCommandBuffer twice[] = {secondary, secondary};
  vkCmdExecuteCommands(commands, 2, twice);
  record_step(5);
  run();
  EXPECT_EQ(out.data()[0], ((1 * 3 + 2) * 3 + 2) * 3 + 5);
}

TEST_F(Dispatch, KeepsItsBindingsOverATransfer) {
  const TestBuffer out = make_buffer({0});
  push(bind_shader(with_output(kStep), {out}), {2});
  vkCmdDispatch(commands, 1, 1, 1);
  barrier();
  vkCmdFillBuffer(commands, out.handle, 0, 4, 10);
  barrier();
  vkCmdDispatch(commands, 1, 1, 1);
  run();
  EXPECT_EQ(out.data()[0], 32);
}

TEST_F(Dispatch, ReachesUnboundMemoryByItsAddress) {
  const TestBuffer out = make_buffer({0});
  const TestBuffer hidden = make_buffer({5, 77});
  const TestLayout layout =
      bind_shader(R"(
    #extension GL_EXT_buffer_reference : require
    layout(buffer_reference, buffer_reference_align = 4) buffer Pair { uint a, b; };
    layout(push_constant) uniform P { Pair pair; };)" +
                      with_output("void main() { o[0] = pair.b; pair.a = 6; }"),
                  {out});
  const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                       hidden.handle};
  const VkDeviceAddress address = vkGetBufferDeviceAddress(device, &info);
  push(layout, {static_cast<uint32_t>(address), static_cast<uint32_t>(address >> 32)});
  vkCmdDispatch(commands, 1, 1, 1);
  run();
  EXPECT_EQ(out.data()[0], 77);
  EXPECT_EQ(hidden.data()[0], 6);
}

TEST_F(Dispatch, WritesImportedHostMemory) {
  constexpr size_t kPage = 4096;
  auto* page = static_cast<uint32_t*>(std::aligned_alloc(kPage, kPage));
  at_end([page] { std::free(page); });
  page[0] = 4;
  constexpr auto kHost = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
  VkMemoryHostPointerPropertiesEXT types{VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
  check(DEVICE_FUNCTION(vkGetMemoryHostPointerPropertiesEXT)(device, kHost, page, &types));
  const VkImportMemoryHostPointerInfoEXT import{
      VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, nullptr, kHost, page};
  const VkExternalMemoryBufferCreateInfo external{
      VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr, kHost};
  VkBuffer buffer = make(vkCreateBuffer, vkDestroyBuffer,
                         {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                          .pNext = &external,
                          .size = kPage,
                          .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT});
  check(vkBindBufferMemory(device, buffer, make_memory({kPage, 0, types.memoryTypeBits}, &import),
                           0));
  push(bind_shader(with_output(kStep), {{buffer}}), {1});
  vkCmdDispatch(commands, 1, 1, 1);
  run();
  EXPECT_EQ(page[0], 13);
}

TEST_F(Descriptors, BoundTheirRangeAndReadNullAsZero) {
  const TestBuffer out = make_buffer(Words(5, 99));
  const TestBuffer data = make_buffer(sequence(12));
  const TestLayout layout = make_layout({{}, {}, {}});
  bind(make_pipeline(pipeline_info(layout, with_output(R"(
    layout(binding = 1) buffer Part { uint part[]; };
    layout(binding = 2) buffer Nothing { uint nothing[]; };
    void main() {
      o[0] = part.length(); o[1] = part[2]; o[2] = part[3];
      o[3] = nothing.length(); o[4] = nothing[0];
      part[3] = 0; nothing[0] = 1;
    })"))));
  VkDescriptorSet set = make_set(layout, {out});
  // One write runs on from binding 1 into binding 2.
  const VkDescriptorBufferInfo infos[] = {{data.handle, 16, 12},
                                          {VK_NULL_HANDLE, 0, VK_WHOLE_SIZE}};
  write(set, 1,
        {.descriptorCount = 2,
         .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
         .pBufferInfo = infos});
  bind(layout, set);
  vkCmdDispatch(commands, 1, 1, 1);
  run();
  EXPECT_THAT(out.words(), ElementsAre(3, 6, 0, 0, 0));
  EXPECT_EQ(data.words(), sequence(12));
}

TEST_F(Descriptors, MoveByTheirDynamicOffsets) {
  const TestBuffer out = make_buffer(Words(8));
  const TestBuffer data = make_buffer(sequence(64));
  const TestLayout layout = make_layout({{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC},
                                         {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 2}});
  bind(make_pipeline(pipeline_info(layout, with_output(R"(
    layout(binding = 1) uniform U { uint value; } u[2];
    void main() { o[0] = u[0].value * 100 + u[1].value; })"))));
  VkDescriptorSet set = make_set(layout);
  const VkDescriptorBufferInfo infos[] = {
      {out.handle, 0, 4}, {data.handle, 0, 4}, {data.handle, 64, 4}};
  write(set, 0,
        {.descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC, .pBufferInfo = infos});
  write(set, 1,
        {.descriptorCount = 2,
         .descriptorType = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC,
         .pBufferInfo = infos + 1});
  for (const Words& offsets : {Words{0, 64, 128}, Words{16, 128, 0}}) {
    bind(layout, set, offsets);
    vkCmdDispatch(commands, 1, 1, 1);
  }
  run();
  EXPECT_THAT(out.words(), ElementsAre(1648, 0, 0, 0, 3216, 0, 0, 0));
}

TEST_F(Descriptors, ComeFromTemplatesInlineBlocksAndCopies) {
  const TestBuffer out = make_buffer(Words(3));
  const TestLayout layout = make_layout({{}, {VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK, 12}});
  bind(make_pipeline(pipeline_info(layout, with_output(R"(
    layout(binding = 1) uniform U { uvec3 v; };
    void main() { o[0] = v.x; o[1] = v.y; o[2] = v.z; })"))));
  struct Data {
    uint32_t values[3];
    VkDescriptorBufferInfo buffer;
  } const data{{11, 22, 33}, out.whole()};
  const VkDescriptorUpdateTemplateEntry entries[] = {
      {0, 0, 1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, offsetof(Data, buffer)},
      {1, 0, 12, VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK, offsetof(Data, values)}};
  VkDescriptorSet source = make_set(layout);
  vkUpdateDescriptorSetWithTemplate(
      device, source,
      make(vkCreateDescriptorUpdateTemplate, vkDestroyDescriptorUpdateTemplate,
           {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO,
            .descriptorUpdateEntryCount = 2,
            .pDescriptorUpdateEntries = entries,
            .descriptorSetLayout = layout.set}),
      &data);

  VkDescriptorSet set = make_set(layout);
  const VkCopyDescriptorSet copies[] = {
      {VK_STRUCTURE_TYPE_COPY_DESCRIPTOR_SET, nullptr, source, 0, 0, set, 0, 0, 1},
      {VK_STRUCTURE_TYPE_COPY_DESCRIPTOR_SET, nullptr, source, 1, 4, set, 1, 0, 8}};
  vkUpdateDescriptorSets(device, 0, nullptr, 2, copies);
  const VkWriteDescriptorSetInlineUniformBlock block{
      VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_INLINE_UNIFORM_BLOCK, nullptr, 4, data.values};
  write(set, 1,
        {.pNext = &block,
         .dstArrayElement = 8,
         .descriptorCount = 4,
         .descriptorType = VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK});
  bind(layout, set);
  vkCmdDispatch(commands, 1, 1, 1);
  run();
  EXPECT_THAT(out.words(), ElementsAre(22, 33, 11));
}

TEST_F(Descriptors, StayPushedUntilTheyAreReplaced) {
  const TestBuffer input = make_buffer({8});
  const TestBuffer outputs[] = {make_buffer({1}), make_buffer({2})};
  const TestLayout layout =
      make_layout({{}, {}}, VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR);
  bind(make_pipeline(pipeline_info(layout, with_output(R"(
    layout(binding = 1) buffer Input { uint value; };
    void main() { o[0] += value; })"))));
  const auto push_buffer = [&](uint32_t binding, const VkDescriptorBufferInfo& buffer) {
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstBinding = binding,
                                     .descriptorCount = 1,
                                     .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                     .pBufferInfo = &buffer};
    const auto push_set = DEVICE_FUNCTION(vkCmdPushDescriptorSetKHR);
    push_set(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout.pipeline, 0, 1, &write);
  };
  push_buffer(1, input.whole());
  for (const TestBuffer& output : outputs) {
    push_buffer(0, output.whole());
    vkCmdDispatch(commands, 1, 1, 1);
  }
  run();
  EXPECT_EQ(outputs[0].data()[0], 9);
  EXPECT_EQ(outputs[1].data()[0], 10);
}

TEST_F(Descriptors, FormAnUnsizedArrayThatEachLaneIndexes) {
  constexpr uint32_t kCount = 100;
  const TestBuffer out = make_buffer(Words(kCount));
  const TestBuffer data = make_buffer(sequence(4 * kCount));
  const TestLayout layout = make_layout({{}, {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, kCount}});
  bind(make_pipeline(
      pipeline_info(layout, "#extension GL_EXT_nonuniform_qualifier : require\n" + with_output(R"(
    layout(local_size_x = 100) in;
    layout(binding = 1) buffer Part { uint value; } parts[];
    void main() {
      uint i = gl_LocalInvocationIndex;
      o[i] = parts[nonuniformEXT(i)].value / 4;
    })"))));
  VkDescriptorSet set = make_set(layout, {out});
  for (uint32_t i = 0; i < kCount; ++i) {
    const VkDescriptorBufferInfo info{data.handle, VkDeviceSize{16} * i, 4};
    write(set, 1,
          {.dstArrayElement = i,
           .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
           .pBufferInfo = &info});
  }
  bind(layout, set);
  vkCmdDispatch(commands, 1, 1, 1);
  run();
  EXPECT_EQ(out.words(), sequence(kCount));
}

/// It runs with GENVK_DEBUG=batch.
TEST_F(Batch, SendsNoStateTwiceAndNoBarrierWithoutWork) {
  const TestBuffer out = make_buffer({0});
  const TestLayout layout = bind_shader(with_output(kStep), {out});
  push(layout, {1});
  vkCmdDispatch(commands, 1, 1, 1);
  vkCmdDispatch(commands, 2, 1, 1);
  barrier();
  barrier();
  push(layout, {2});
  vkCmdDispatch(commands, 1, 1, 1);
  testing::internal::CaptureStderr();
  end();
  const std::string text = testing::internal::GetCapturedStderr();

  const auto count = [&](const std::string& name, size_t from = 0) {
    int found = 0;
    for (size_t at = text.find(name, from); at != std::string::npos; at = text.find(name, at + 1)) {
      ++found;
    }
    return found;
  };
  EXPECT_EQ(count("GPGPU_WALKER"), 3) << text;
  EXPECT_EQ(count("MEDIA_CURBE_LOAD"), 2);
  EXPECT_EQ(count("MEDIA_VFE_STATE"), 2) << "one follows PIPELINE_SELECT";
  for (const char* once :
       {"PIPELINE_SELECT", "STATE_BASE_ADDRESS", "MEDIA_INTERFACE_DESCRIPTOR_LOAD"}) {
    EXPECT_EQ(count(once), 1) << once;
  }
  // A flush and an invalidation for the barriers, and a flush at the end. On Gen9 a flush is two
  // commands.
  EXPECT_EQ(count("PIPE_CONTROL", text.find("GPGPU_WALKER")), 5) << text;
}

}  // namespace
}  // namespace genvk::icd
