// Descriptor sets that change after they are bound. tests/witnesses/mesa runs these on anv too,
// which proves the simulator's part, so nothing here copies or clears: anv would draw.
#include "tests/system/icd/descriptors/bindless_test.h"

#include <numeric>

#include "amber/shader/build.h"

namespace genvk::icd {
namespace {

using testing::ElementsAre;

constexpr uint32_t kMany = 500'000;

TEST_F(Bindless, BuffersAreThoseOfEachSubmissionAndNotOfTheRecording) {
  lay_out({{kStorage, 1000}});
  VkDescriptorSet set = make_late_set();
  const TestBuffer out = dispatch(compile(R"(
    layout(local_size_x = 3) in;
    layout(set = 1, binding = 0) buffer Data { uint words[]; } data[];
    void main() {
      o[i] = 100 * data[nonuniformEXT(i * 499)].words.length() + data[nonuniformEXT(i * 499)].words[0];
      atomicAdd(data[998].words[1], 1);
    })"),
                                  set, Words(3));
  end();
  const TestBuffer shared = make_buffer({3, 0, 0});
  put(set, 0, 0, make_buffer({1}).whole());
  put(set, 0, 499, make_buffer({2, 0}).whole());
  put(set, 0, 998, shared.whole());
  submit_and_wait();
  EXPECT_THAT(out.words(), ElementsAre(101, 202, 303));

  const VkCopyDescriptorSet copy{
      VK_STRUCTURE_TYPE_COPY_DESCRIPTOR_SET, nullptr, set, 0, 998, set, 0, 0, 1};
  vkUpdateDescriptorSets(device, 0, nullptr, 1, &copy);
  submit_and_wait();
  EXPECT_THAT(out.words(), ElementsAre(303, 202, 303));
  EXPECT_THAT(shared.words(), ElementsAre(3, 6, 0));
}

TEST_F(Bindless, AnUnusedDescriptorChangesBetweenTwoDispatchesOfOneBinding) {
  lay_out({{kStorage, 2, kWhilePending | kPartial}});
  VkDescriptorSet set = make_late_set();
  VkPipeline pipeline = compile(R"(
    layout(set = 1, binding = 0) buffer Data { uint word; } data[2];
    void main() { o[1 + o[0]] = data[o[0]].word; ++o[0]; })");
  put(set, 0, 0, make_buffer({7}).whole());
  const TestBuffer out = dispatch(pipeline, set, Words(3));
  barrier();
  put(set, 0, 1, make_buffer({8}).whole());
  vkCmdDispatch(commands, 1, 1, 1);
  run();
  EXPECT_THAT(out.words(), ElementsAre(2, 7, 8));
}

TEST_F(Bindless, RobustAccessStaysInsideEachBuffersRange) {
  lay_out({{kStorage, 3}, {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1}});
  VkDescriptorSet set = make_late_set();
  const TestBuffer out = dispatch(compile(R"(
    layout(local_size_x = 6) in;
    layout(set = 1, binding = 0) buffer Words { uint at[]; } words[];
    layout(set = 1, binding = 0) buffer Qwords { uint64_t at[]; } qwords[];
    layout(set = 1, binding = 1) uniform Block { uvec4 rows[8]; };
    void main() {
      o[i] = words[0].at[i] + words[2].at[i] + rows[i].x;
      words[0].at[i] = 20;
      words[2].at[i] = 30;
      atomicAdd(qwords[1].at[i], 1UL << 32);
    })"),
                                  set, Words(6));
  const TestBuffer data = make_buffer(Words(64, 1));
  put(set, 0, 0, {data.handle, 0, 8});
  put(set, 0, 1, {data.handle, 64, 16});
  put(set, 0, 2, {VK_NULL_HANDLE, 0, VK_WHOLE_SIZE});
  put(set, 1, 0, {data.handle, 128, 64}, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER);
  run();
  EXPECT_THAT(out.words(), ElementsAre(2, 2, 1, 1, 0, 0));
  Words expected(64, 1);
  expected[0] = expected[1] = 20;
  expected[17] = expected[19] = 2;
  EXPECT_EQ(data.words(), expected);
}

class BindlessSampling : public Bindless {
 protected:
  /// What four invocations get from `expression`. The samplers of each array are make_samplers().
  Words evaluate(const std::string& expression);
};

Words BindlessSampling::evaluate(const std::string& expression) {
  constexpr auto kImage = VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
  constexpr auto kSampler = VK_DESCRIPTOR_TYPE_SAMPLER;
  constexpr auto kCombined = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
  lay_out({{kImage, 300}, {kSampler, 300}, {kCombined, 300}}, {{}, {kImage}, {kSampler, 4}});
  const VkImageView views[] = {make_floats(2, 3), make_floats(4, 5)};
  const TestBuffer out = make_buffer(Words(4));
  VkDescriptorSet plain = make_set(layout, {out});
  VkDescriptorSet late = make_late_set();
  const std::vector<VkSampler> samplers = make_samplers();
  put(plain, 1, 0, kImage, make_floats(6, 7));
  for (uint32_t i = 0; i < 4; ++i) put(plain, 2, i, kSampler, nullptr, samplers[i]);
  dispatch(compile(R"(
    layout(local_size_x = 4) in;
    layout(binding = 1) uniform texture2D plain_image;
    layout(binding = 2) uniform sampler plain_samplers[4];
    layout(set = 1, binding = 0) uniform texture2D images[];
    layout(set = 1, binding = 1) uniform sampler samplers[];
    layout(set = 1, binding = 2) uniform sampler2D combined[];
    #define PAST(s) uint(textureLod(nonuniformEXT(s), vec2(1.25, 0.5), 0).x)
    void main() {
      uint n = 290 + i;
      o[i] = )" + expression +
                   "; }"),
           plain, late);
  for (uint32_t i = 0; i < 4; ++i) {
    put(late, 0, 290 + i, kImage, views[i % 2]);
    put(late, 1, 290 + i, kSampler, nullptr, samplers[i]);
    put(late, 2, 290 + i, kCombined, views[1 - i % 2], samplers[i]);
  }
  run();
  return out.words();
}

TEST_F(BindlessSampling, TakesImagesAndSamplersFromTheHeap) {
  EXPECT_THAT(evaluate("10 * PAST(combined[n]) + PAST(sampler2D(images[n], samplers[n]))"),
              ElementsAre(42, 35, 11, 0));
}

TEST_F(BindlessSampling, TakesOnlyTheSamplerFromTheHeap) {
  EXPECT_THAT(evaluate("PAST(sampler2D(plain_image, samplers[n]))"), ElementsAre(6, 7, 1, 0));
}

TEST_F(BindlessSampling, TakesOnlyTheImageFromTheHeap) {
  EXPECT_THAT(evaluate("PAST(sampler2D(images[n], plain_samplers[i]))"), ElementsAre(2, 5, 1, 0));
}

TEST_F(Bindless, StorageImagesAndTexelBuffersAreReadWrittenAndMeasured) {
  constexpr auto kImage = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE;
  constexpr auto kTexels = VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER;
  lay_out({{kImage, 100}, {kTexels, 100}});
  const Row rows[] = {make_row(VK_FORMAT_R8G8B8A8_UNORM, {0x04030201}),
                      make_row(VK_FORMAT_R8G8B8A8_UNORM, {0x08070605, 9})};
  VkDescriptorSet set = make_late_set();
  const TestBuffer out = dispatch(compile(R"(
    layout(local_size_x = 2) in;
    layout(set = 1, binding = 0, rgba8) uniform image2D images[];
    layout(set = 1, binding = 1, r32ui) uniform uimageBuffer texels[];
    #define IMAGE images[nonuniformEXT(98 + i)]
    void main() {
      imageStore(IMAGE, ivec2(0), imageLoad(IMAGE, ivec2(0)).abgr);
      o[i] = 100 * imageSize(images[99]).x + 10 * imageSize(texels[7]) + imageAtomicAdd(texels[7], int(i), 5);
    })"),
                                  set, Words(2));
  const TestBuffer data = make_buffer({1, 2, 3});
  VkBufferView view = make(vkCreateBufferView, vkDestroyBufferView,
                           {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                            .buffer = data.handle,
                            .format = VK_FORMAT_R32_UINT,
                            .range = VK_WHOLE_SIZE});
  write(set, 1, {.dstArrayElement = 7, .descriptorType = kTexels, .pTexelBufferView = &view});
  for (const uint32_t i : {0, 1}) put(set, 0, 98 + i, kImage, rows[i].view);
  run();
  EXPECT_THAT(out.words(), ElementsAre(231, 232));
  EXPECT_THAT(data.words(), ElementsAre(6, 7, 3));
  EXPECT_EQ(rows[0].texels[0], 0x01020304);
  EXPECT_EQ(rows[1].texels[0], 0x05060708);
}

TEST_F(Bindless, InlineBlocksChangeAfterTheyAreBound) {
  constexpr auto kInline = VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK;
  lay_out({{kInline, 20, kAfterBind}, {kInline, 160, kAfterBind}});
  VkDescriptorSet set = make_late_set();
  const TestBuffer out = dispatch(compile(R"(
    layout(local_size_x = 3) in;
    layout(set = 1, binding = 0) uniform First { uvec4 unused; uint base; };
    layout(set = 1, binding = 1) uniform Second { uvec4 rows[10]; };
    void main() { o[i] = base + rows[4 * i + 1].w; })"),
                                  set, Words(3));
  Words data(40);
  std::iota(data.begin(), data.end(), 100);
  for (const auto& [binding, bytes] : {std::pair{0U, 20U}, {1U, 160U}}) {
    const VkWriteDescriptorSetInlineUniformBlock block{
        VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_INLINE_UNIFORM_BLOCK, nullptr, bytes, data.data()};
    write(set, binding, {.pNext = &block, .descriptorCount = bytes, .descriptorType = kInline});
  }
  run();
  EXPECT_THAT(out.words(), ElementsAre(211, 227, 243));
}

TEST_F(Bindless, APointerChoosesBetweenTheHeapAndTheTableInEachLane) {
  lay_out({{kStorage, 1}});
  VkComputePipelineCreateInfo info = pipeline_info(layout, "void main() {}");
  info.stage.module = make_module(amber::build_spirv({.format = amber::ShaderFormat::Assembly,
                                                      .text = R"(
    OpCapability Shader
    OpCapability VariablePointers
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %index %plain %late
    OpExecutionMode %main LocalSize 4 1 1
    OpDecorate %index BuiltIn LocalInvocationIndex
    OpDecorate %array ArrayStride 4
    OpDecorate %block Block
    OpMemberDecorate %block 0 Offset 0
    OpDecorate %plain DescriptorSet 0
    OpDecorate %plain Binding 0
    OpDecorate %late DescriptorSet 1
    OpDecorate %late Binding 0
    %void = OpTypeVoid
    %function = OpTypeFunction %void
    %bool = OpTypeBool
    %uint = OpTypeInt 32 0
    %zero = OpConstant %uint 0
    %two = OpConstant %uint 2
    %array = OpTypeRuntimeArray %uint
    %block = OpTypeStruct %array
    %to_block = OpTypePointer StorageBuffer %block
    %to_uint = OpTypePointer StorageBuffer %uint
    %to_input = OpTypePointer Input %uint
    %index = OpVariable %to_input Input
    %plain = OpVariable %to_block StorageBuffer
    %late = OpVariable %to_block StorageBuffer
    %main = OpFunction %void None %function
    %entry = OpLabel
    %i = OpLoad %uint %index
    %is_low = OpULessThan %bool %i %two
    %chosen = OpSelect %to_block %is_low %plain %late
    %plain_length = OpArrayLength %uint %plain 0
    %late_length = OpArrayLength %uint %late 0
    %length = OpSelect %uint %is_low %plain_length %late_length
    %word = OpAccessChain %to_uint %chosen %zero %i
    %old = OpLoad %uint %word
    %new = OpIAdd %uint %old %length
    OpStore %word %new
    OpReturn
    OpFunctionEnd)",
                                                      .target_env = "vulkan1.2"}));
  VkDescriptorSet set = make_late_set();
  const TestBuffer out = dispatch(make_pipeline(info), set, {10, 20, 30});
  const TestBuffer late = make_buffer({40, 50, 60, 70, 80});
  put(set, 0, 0, late.whole());
  run();
  EXPECT_THAT(out.words(), ElementsAre(13, 23, 30));
  EXPECT_THAT(late.words(), ElementsAre(40, 50, 65, 75, 80));
}

/// These pass the limits or index out of range, and the validation layer is slow on huge sets.
class BindlessHeap : public Bindless {
 protected:
  BindlessHeap() { validate = false; }
};

TEST_F(BindlessHeap, HoldsTheAdvertisedNumberOfTheLargestDescriptorsAndTakesThemBack) {
  constexpr auto kCombined = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
  lay_out({{kCombined, kMany, kAfterBind | kPartial | kVariable}});
  VkDescriptorPool first = make_pool();
  VkDescriptorPool second = make_pool();
  VkDescriptorSet set = VK_NULL_HANDLE;
  check(allocate(first, kMany / 5, set));
  EXPECT_EQ(allocate(second, kMany, set), VK_ERROR_OUT_OF_DEVICE_MEMORY);
  check(vkResetDescriptorPool(device, first, 0));
  check(allocate(second, kMany, set));

  const std::vector<VkSampler> samplers = make_samplers();
  VkImageView view = make_floats(2, 3);
  for (uint32_t i = 0; i < 4; ++i)
    put(set, 0, (kMany - 1) >> (5 * i), kCombined, view, samplers[i]);
  const TestBuffer out = dispatch(compile(R"(
    layout(local_size_x = 4) in;
    layout(set = 1, binding = 0) uniform sampler2D images[];
    void main() {
      o[i] = uint(textureLod(images[nonuniformEXT(499999 >> 5 * i)], vec2(1.25, 0.5), 0).x);
    })"),
                                  set, Words(4, 9));
  run();
  EXPECT_THAT(out.words(), ElementsAre(2, 3, 1, 0));
}

TEST_F(BindlessHeap, KeepsAWildIndexAwayFromTheNextSet) {
  lay_out({{kStorage, kMany, kAfterBind | kPartial | kVariable}});
  VkDescriptorSet own = make_late_set(2);
  VkDescriptorSet next = make_late_set(8);
  const TestBuffer mine = make_buffer({0});
  const TestBuffer other = make_buffer({0});
  for (uint32_t i = 0; i < 2; ++i) put(own, 0, i, mine.whole());
  for (uint32_t i = 0; i < 8; ++i) put(next, 0, i, other.whole());
  dispatch(compile(R"(
    layout(local_size_x = 5) in;
    layout(set = 1, binding = 0) buffer Data { uint count; } data[];
    void main() { atomicAdd(data[nonuniformEXT(o[i])].count, 1); })"),
           own, {1, 2, 9, kMany, ~0U});
  run();
  EXPECT_EQ(mine.data()[0], 5);
  EXPECT_EQ(other.data()[0], 0);
}

}  // namespace
}  // namespace genvk::icd
