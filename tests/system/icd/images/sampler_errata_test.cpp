// Uses of images that the hardware gets wrong unless the driver steers round them. Most of the
// broken forms are faults under `gensim --pedantic`, and the results show that the way round is
// right.
#include <fmt/format.h>

#include <bit>
#include <numeric>

#include "tests/system/icd/harness/images.h"

namespace genvk::icd {
namespace {

using testing::AnyOfArray;
using testing::ElementsAre;

constexpr VkDescriptorType kSampled = VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
constexpr VkDescriptorType kCombined = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
constexpr VkDescriptorType kStorageImage = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE;
constexpr VkDescriptorType kTexels = VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER;
constexpr VkSamplerAddressMode kBorder = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER;

uint32_t bits(float value) { return std::bit_cast<uint32_t>(value); }

class SamplerErrata : public Images {
 protected:
  VkSampler make_bordered(VkFilter filter, VkBorderColor color) {
    return make(vkCreateSampler, vkDestroySampler,
                {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                 .magFilter = filter,
                 .minFilter = filter,
                 .addressModeU = kBorder,
                 .addressModeV = kBorder,
                 .addressModeW = kBorder,
                 .maxLod = 8,
                 .borderColor = color});
  }

  VkBufferView make_texels(const TestBuffer& buffer, VkFormat format, VkDeviceSize offset = 0) {
    return make(vkCreateBufferView, vkDestroyBufferView,
                {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                 .buffer = buffer.handle,
                 .format = format,
                 .offset = offset,
                 .range = VK_WHOLE_SIZE});
  }

  /// A view of an image in which each texel of level n is `texel(n, its index in the level)`.
  VkImageView make_filled(const Shape& shape, VkImageViewType type, const auto& texel) {
    VkImage image = make_image(shape);
    for (uint32_t level = 0; level < shape.levels; ++level) {
      const VkBufferImageCopy region = whole_level(shape, level);
      Words data(texels_of(region));
      for (uint32_t i = 0; i < data.size(); ++i) data[i] = texel(level, i);
      upload(image, region, data);
    }
    return make_view(image, type, shape.format);
  }

  /// Runs `body` twice, with `t` as a combined image sampler and then as a separate pair.
  std::vector<TestBuffer> dispatch_both_ways(VkImageView view, VkSampler sampler,
                                             const char* prefix, const char* dimension,
                                             const std::string& body, size_t words) {
    const TestBuffer combined = dispatch_with(
        kCombined, view,
        fmt::format("layout(binding = 1) uniform {}sampler{} t;\n{}", prefix, dimension, body),
        words, sampler);
    const TestBuffer separate = make_buffer(Words(words));
    const TestLayout layout =
        make_layout({{}, {kSampled}, {VK_DESCRIPTOR_TYPE_SAMPLER, 1, &sampler}});
    VkDescriptorSet set = make_set(layout, {separate});
    const VkDescriptorImageInfo image{VK_NULL_HANDLE, view, kGeneral};
    write(set, 1, {.descriptorType = kSampled, .pImageInfo = &image});
    bind(make_pipeline(pipeline_info(layout, fmt::format(R"(
      layout(binding = 0) buffer Output {{ uint o[]; }};
      layout(binding = 1) uniform {0}texture{1} image;
      layout(binding = 2) uniform sampler how;
      #define t {0}sampler{1}(image, how)
      {2})",
                                                         prefix, dimension, body))));
    bind(layout, set);
    vkCmdDispatch(commands, 1, 1, 1);
    return {combined, separate};
  }

  /// Fetches the first texel of a texel buffer of unsigned integers.
  TestBuffer fetch_first(VkBufferView texels) {
    const TestBuffer out = make_buffer(Words(4));
    const TestLayout layout = make_layout({{}, {kTexels}});
    VkDescriptorSet set = make_set(layout, {out});
    write(set, 1, {.descriptorType = kTexels, .pTexelBufferView = &texels});
    bind(make_pipeline(pipeline_info(layout, R"(
      layout(binding = 0) buffer Output { uvec4 o; };
      layout(binding = 1) uniform usamplerBuffer texels;
      void main() { o = texelFetch(texels, 0); })")));
    bind(layout, set);
    vkCmdDispatch(commands, 1, 1, 1);
    return out;
  }
};

TEST_F(SamplerErrata, AtomicsOnNullDescriptorsGiveZero) {
  constexpr VkDescriptorType kStorageTexels = VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER;
  const Shape shape;
  VkImage image = make_image(shape, VK_IMAGE_USAGE_STORAGE_BIT);
  upload(image, whole_level(shape, 0), {10});
  const TestBuffer buffer = make_buffer({20});
  const TestBuffer out = make_buffer(Words(4, 9));
  const VkDescriptorImageInfo images[] = {
      {.imageLayout = kGeneral},
      {VK_NULL_HANDLE, make_view(image, VK_IMAGE_VIEW_TYPE_2D, shape.format), kGeneral}};
  const VkBufferView texels[] = {VK_NULL_HANDLE, make_texels(buffer, shape.format)};
  const TestLayout layout = make_layout({{}, {kStorageImage, 2}, {kStorageTexels, 2}});
  VkDescriptorSet set = make_set(layout, {out});
  write(set, 1, {.descriptorCount = 2, .descriptorType = kStorageImage, .pImageInfo = images});
  write(set, 2,
        {.descriptorCount = 2, .descriptorType = kStorageTexels, .pTexelBufferView = texels});
  bind(make_pipeline(pipeline_info(layout, R"(
    #extension GL_EXT_nonuniform_qualifier : require
    layout(local_size_x = 2) in;
    layout(binding = 0) buffer Output { uint o[]; };
    layout(binding = 1, r32ui) uniform uimage2D images[2];
    layout(binding = 2, r32ui) uniform uimageBuffer texels[2];
    void main() {
      uint i = gl_LocalInvocationIndex;
      o[i] = imageAtomicAdd(images[nonuniformEXT(i)], ivec2(0), 1);
      o[2 + i] = imageAtomicCompSwap(texels[nonuniformEXT(i)], 0, 20, 21);
      imageAtomicOr(images[0], ivec2(0), 0x100);
      imageAtomicAdd(images[1], ivec2(0), i == 1 ? 100 : 0);
    })")));
  bind(layout, set);
  vkCmdDispatch(commands, 1, 1, 1);
  const TestBuffer after = download(image, whole_level(shape, 0), 1);
  run();
  EXPECT_THAT(out.words(), ElementsAre(0, 10, 0, 20));
  EXPECT_THAT(after.words(), ElementsAre(111));
  EXPECT_THAT(buffer.words(), ElementsAre(21));
}

TEST_F(SamplerErrata, OneDimensionIgnoresTheSecondWrapMode) {
  VkSampler sampler = make_bordered(VK_FILTER_LINEAR, VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE);
  const auto texel = [](uint32_t level, uint32_t i) { return bits(100.0F * level + 2.0F * i + 3); };
  const Shape line{VK_FORMAT_R32_SFLOAT, {4, 1, 1}, 2, 1, VK_IMAGE_TYPE_1D};
  const std::vector plain =
      dispatch_both_ways(make_filled(line, VK_IMAGE_VIEW_TYPE_1D, texel), sampler, "", "1D", R"(
    void main() {
      o[0] = uint(textureLod(t, 0.5, 0).x);
      o[1] = uint(textureLod(t, 0.0, 0).x);
      o[2] = uint(textureProjLod(t, vec2(1, 2), 1).x);
      o[3] = uint(textureGradOffset(t, 0.25, 0.5, 0.0, 1).x);
    })",
                         4);
  const Shape lines{VK_FORMAT_R32_SFLOAT, {4, 1, 1}, 2, 3, VK_IMAGE_TYPE_1D};
  const std::vector layered = dispatch_both_ways(
      make_filled(lines, VK_IMAGE_VIEW_TYPE_1D_ARRAY, texel), sampler, "", "1DArray", R"(
    void main() {
      o[0] = uint(textureLod(t, vec2(0.5, 2), 0).x);
      o[1] = uint(textureGrad(t, vec2(0.5, 1), 0.0, 0.5).x);
      o[2] = uint(texelFetchOffset(t, ivec2(0, 2), 1, 1).x);
      o[3] = 10 * textureSize(t, 1).x + textureSize(t, 1).y;
    })",
      4);
  run();
  for (const TestBuffer& out : plain) EXPECT_THAT(out.words(), ElementsAre(6, 2, 104, 105));
  for (const TestBuffer& out : layered) EXPECT_THAT(out.words(), ElementsAre(22, 108, 113, 23));
}

TEST_F(SamplerErrata, EachLayerOfOneDimensionHasItsIntegerBorder) {
  const Shape lines{VK_FORMAT_R32_UINT, {2, 1, 1}, 1, 3, VK_IMAGE_TYPE_1D};
  const std::vector results = dispatch_both_ways(
      make_filled(lines, VK_IMAGE_VIEW_TYPE_1D_ARRAY, [](uint32_t, uint32_t i) { return 10 + i; }),
      make_bordered(VK_FILTER_NEAREST, VK_BORDER_COLOR_INT_OPAQUE_WHITE), "u", "1DArray", R"(
    layout(local_size_x = 12) in;
    void main() {
      uint i = gl_LocalInvocationIndex;
      o[i] = textureLod(t, vec2(0.5 * (i % 4) - 0.25, i / 4), 0).x;
    })",
      12);
  run();
  for (const TestBuffer& out : results) {
    EXPECT_THAT(out.words(), ElementsAre(1, 10, 11, 1, 1, 12, 13, 1, 1, 14, 15, 1));
  }
}

TEST_F(SamplerErrata, ABorderStaysOutOfTheChannelsThatAFormatLacks) {
  const uint32_t one = bits(1);
  std::vector<std::pair<TestBuffer, Words>> results;
  for (const auto& [format, prefix, color, expected] :
       {std::tuple{VK_FORMAT_R32_SFLOAT, "", VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK,
                   Words{0, 0, 0, one}},
        {VK_FORMAT_R8G8_UNORM, "", VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE, {one, one, 0, one}},
        {VK_FORMAT_R16_UINT, "u", VK_BORDER_COLOR_INT_OPAQUE_WHITE, {1, 0, 0, 1}},
        {VK_FORMAT_R32G32_UINT, "u", VK_BORDER_COLOR_INT_TRANSPARENT_BLACK, {0, 0, 0, 1}}}) {
    const std::string body = fmt::format(
        "void main() {{ for (int i = 0; i < 4; ++i) o[i] = {}(textureLod(t, vec2(-1), 0)[i]); }}",
        *prefix == 'u' ? "uint" : "floatBitsToUint");
    for (const TestBuffer& out :
         dispatch_both_ways(make_view(make_image({format}), VK_IMAGE_VIEW_TYPE_2D, format),
                            make_bordered(VK_FILTER_NEAREST, color), prefix, "2D", body, 4)) {
      results.emplace_back(out, expected);
    }
  }
  run();
  for (const auto& [out, expected] : results) EXPECT_EQ(out.words(), expected);
}

/// The reference is the same cube in floats, whose faces the sampler chooses.
TEST_F(SamplerErrata, CubesOfIntegersAreSeamless) {
  constexpr size_t kLookups = 512;
  constexpr size_t kWordsEach = 6;
  VkSampler sampler = make_bordered(VK_FILTER_NEAREST, VK_BORDER_COLOR_INT_OPAQUE_WHITE);
  const auto look_up = [&](VkFormat format, const char* prefix) {
    const Shape shape{.format = format,
                      .extent = {5, 5, 1},
                      .levels = 2,
                      .layers = 12,
                      .flags = VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT};
    const auto texel = [&](uint32_t level, uint32_t i) {
      const uint32_t number = 3 * (1000 * level + i + 1);
      return *prefix == 'u' ? number : bits(number);
    };
    return dispatch_with(kCombined, make_filled(shape, VK_IMAGE_VIEW_TYPE_CUBE_ARRAY, texel),
                         fmt::format(R"(
      layout(local_size_x = 512) in;
      layout(binding = 1) uniform {}samplerCubeArray t;
      void main() {{
        uint i = gl_LocalInvocationIndex;
        vec4 p = vec4(vec3(i % 8, i / 8 % 8, i / 64) * 2 - 7, float(i % 7) * 0.4 - 0.7);
        uvec4 texels = uvec4(vec4(textureGather(t, p)) + 0.5);
        for (uint k = 0; k < 4; ++k) o[6 * i + k] = texels[k];
        o[6 * i + 4] = uint(textureLod(t, p, i % 3 / 2).x);
        o[6 * i + 5] = 10 * textureSize(t, 1).x + textureSize(t, 1).z;
      }})",
                                     prefix),
                         kLookups * kWordsEach, sampler);
  };
  const TestBuffer integers = look_up(VK_FORMAT_R32_UINT, "u");
  const TestBuffer floats = look_up(VK_FORMAT_R32_SFLOAT, "");
  run();
  for (size_t i = 0; i < kLookups * kWordsEach; ++i) {
    if (integers.data()[i] == floats.data()[i]) continue;
    // Past a corner, floats give the mean of the gather's other three texels, and integers any one.
    ASSERT_LT(i % kWordsEach, 4) << "word " << i;
    const uint32_t* gathered = floats.data() + i - i % kWordsEach;
    Words others(gathered, gathered + 4);
    others.erase(others.begin() + i % kWordsEach);
    ASSERT_EQ(3 * floats.data()[i], std::reduce(others.begin(), others.end())) << "word " << i;
    ASSERT_THAT(integers.data()[i], AnyOfArray(others)) << "word " << i;
  }
}

TEST_F(SamplerErrata, LevelsAndLayersOfSmallTexelsLieWhereTheSamplerLooks) {
  const Shape shape{VK_FORMAT_R8_UINT, {20, 20, 1}, 3, 2};
  const auto four_texels = [](uint32_t level, uint32_t i) {
    return 0x01010101 * (10 * level + i % 9);
  };
  const TestBuffer out =
      dispatch_with(kSampled, make_filled(shape, VK_IMAGE_VIEW_TYPE_2D_ARRAY, four_texels), R"(
    layout(local_size_x = 3) in;
    layout(binding = 1) uniform utexture2DArray t;
    void main() {
      int level = int(gl_LocalInvocationIndex);
      o[level] = texelFetch(t, ivec3(4, 4, 1), level).x;
    })",
                    3);
  run();
  EXPECT_THAT(out.words(), ElementsAre(484 / 4 % 9, 10 + 144 / 4 % 9, 20 + 49 / 4 % 9));
}

TEST_F(SamplerErrata, AnImageIsSampledInTwoFormatsWithNoBarrier) {
  const Shape shape{.flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT};
  VkImage image = make_image(shape);
  upload(image, whole_level(shape, 0), {0x04030201});
  const auto fetch = [&](VkFormat format) {
    return dispatch_with(kSampled, make_view(image, VK_IMAGE_VIEW_TYPE_2D, format), R"(
      layout(binding = 1) uniform utexture2D t;
      void main() { o[0] = texelFetch(t, ivec2(0), 0).x; })",
                         1);
  };
  const TestBuffer results[] = {fetch(VK_FORMAT_R32_UINT), fetch(VK_FORMAT_R8G8B8A8_UINT),
                                fetch(VK_FORMAT_R32_UINT)};
  run();
  EXPECT_THAT(results[0].words(), ElementsAre(0x04030201));
  EXPECT_THAT(results[1].words(), ElementsAre(1));
  EXPECT_THAT(results[2].words(), ElementsAre(0x04030201));
}

TEST_F(SamplerErrata, OverlappingTexelBuffersAreSampledInTwoFormatsWithNoBarrier) {
  const TestBuffer buffer = make_buffer(Words(32, 0x00020001));
  const TestBuffer dwords = fetch_first(make_texels(buffer, VK_FORMAT_R32_UINT));
  const TestBuffer pairs = fetch_first(make_texels(buffer, VK_FORMAT_R16G16_UINT, 64));
  run();
  EXPECT_THAT(dwords.words(), ElementsAre(0x00020001, 0, 0, 1));
  EXPECT_THAT(pairs.words(), ElementsAre(1, 2, 0, 1));
}

}  // namespace
}  // namespace genvk::icd
