// What the samplers and typed reads of the older GPUs get wrong, and the driver must make up for.
#include <fmt/format.h>

#include <bit>

#include "tests/system/icd/harness/images.h"

namespace genvk::icd {
namespace {

using testing::ElementsAre;

constexpr VkDescriptorType kSampled = VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
constexpr VkSamplerAddressMode kBorder = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER;
constexpr uint32_t kOne = std::bit_cast<uint32_t>(1.0F);

class ImageErrata : public Images {
 protected:
  VkSampler make_sampler(VkSamplerCreateInfo info) {
    info.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO;
    return make(vkCreateSampler, vkDestroySampler, info);
  }

  /// Runs a shader with the arrays `images` and `samplers`, which are immutable.
  TestBuffer dispatch_pairs(const std::vector<VkImageView>& views,
                            const std::vector<VkSampler>& samplers, const char* prefix,
                            const std::string& glsl, size_t words) {
    const TestBuffer out = make_buffer(Words(words));
    const uint32_t count = views.size();
    const TestLayout layout = make_layout(
        {{},
         {kSampled, count},
         {VK_DESCRIPTOR_TYPE_SAMPLER, static_cast<uint32_t>(samplers.size()), samplers.data()}});
    VkDescriptorSet set = make_set(layout, {out});
    std::vector<VkDescriptorImageInfo> images;
    for (VkImageView view : views) images.push_back({VK_NULL_HANDLE, view, kGeneral});
    write(set, 1,
          {.descriptorCount = count, .descriptorType = kSampled, .pImageInfo = images.data()});
    bind(make_pipeline(pipeline_info(layout, fmt::format(R"(
      #extension GL_EXT_nonuniform_qualifier : require
      #define PAIR(i, s) nonuniformEXT({0}sampler2D(images[nonuniformEXT(i)], samplers[nonuniformEXT(s)]))
      layout(binding = 0) buffer Output {{ {0}vec4 o[]; }};
      layout(binding = 1) uniform {0}texture2D images[{1}];
      layout(binding = 2) uniform sampler samplers[{2}];
      {3})",
                                                         prefix, count, samplers.size(), glsl))));
    bind(layout, set);
    vkCmdDispatch(commands, 1, 1, 1);
    return out;
  }

  /// Two images of three levels with the same colours: in B4G4R4A4, and in R8G8B8A8.
  std::vector<VkImageView> make_twins(VkComponentMapping swizzle) {
    const Shape narrow{VK_FORMAT_B4G4R4A4_UNORM_PACK16, {12, 6, 1}, 3};
    const Shape wide{VK_FORMAT_R8G8B8A8_UNORM, narrow.extent, 3};
    VkImage images[] = {make_image(narrow), make_image(wide)};
    for (uint32_t level = 0; level < narrow.levels; ++level) {
      const VkBufferImageCopy region = whole_level(narrow, level);
      const Words pairs = noise(texels_of(region), level);
      Words bytes(pairs.size());
      for (size_t i = 0; i < bytes.size(); ++i) {
        const auto nibble = [&](int at) { return (pairs[i / 2] >> (i % 2 * 16 + at) & 15) * 17; };
        bytes[i] = nibble(4) | nibble(8) << 8 | nibble(12) << 16 | nibble(0) << 24;
      }
      upload(images[0], region, pairs);
      upload(images[1], region, bytes);
    }
    return {make_view(images[0], VK_IMAGE_VIEW_TYPE_2D, narrow.format, kWholeImage, swizzle),
            make_view(images[1], VK_IMAGE_VIEW_TYPE_2D, wide.format, kWholeImage, swizzle)};
  }
};

TEST_F(ImageErrata, EverySamplerGivesEveryIntegerFormatItsBorder) {
  const std::pair<VkFormat, uint32_t> kFormats[] = {{VK_FORMAT_R8G8B8A8_UINT, 4},
                                                    {VK_FORMAT_R16G16B16A16_UINT, 4},
                                                    {VK_FORMAT_R32G32_UINT, 2},
                                                    {VK_FORMAT_R8G8_UINT, 2},
                                                    {VK_FORMAT_R32G32B32A32_UINT, 4},
                                                    {VK_FORMAT_R16G16_UINT, 2},
                                                    {VK_FORMAT_A2B10G10R10_UINT_PACK32, 4}};
  constexpr VkBorderColor kColors[] = {VK_BORDER_COLOR_INT_OPAQUE_WHITE,
                                       VK_BORDER_COLOR_INT_OPAQUE_BLACK,
                                       VK_BORDER_COLOR_INT_TRANSPARENT_BLACK};
  std::vector<VkImageView> kinds;
  for (const auto& [format, channels] : kFormats) {
    kinds.push_back(make_view(make_image({format}), VK_IMAGE_VIEW_TYPE_2D, format));
  }
  std::vector<std::pair<TestBuffer, Words>> results;
  for (const auto& [image_count, sampler_count] : {std::pair{7U, 2U}, {199, 16}}) {
    std::vector<VkImageView> views;
    std::vector<VkSampler> samplers;
    Words expected;
    for (uint32_t i = 0; i < image_count; ++i) views.push_back(kinds[i % 7]);
    for (uint32_t s = 0; s < sampler_count; ++s) {
      samplers.push_back(make_sampler({.addressModeU = kBorder, .borderColor = kColors[s % 3]}));
      for (uint32_t i = image_count - 7; i < image_count; ++i) {
        const uint32_t white = s % 3 == 0 ? 1 : 0;
        const bool has_alpha = kFormats[i % 7].second == 4;
        expected.insert(expected.end(),
                        {white, white, has_alpha ? white : 0, !has_alpha || s % 3 != 2 ? 1U : 0U,
                         white, white, white, white});
      }
    }
    const std::string glsl = fmt::format(R"(
      layout(local_size_x = {}) in;
      void main() {{
        uint n = gl_LocalInvocationIndex, i = {} + n % 7, s = n / 7;
        o[2 * n] = textureLod(PAIR(i, s), vec2(-3, 0.5), 0);
        o[2 * n + 1] = textureGather(PAIR(i, s), vec2(-3, 0.5), 1);
      }})",
                                         7 * sampler_count, image_count - 7);
    results.emplace_back(dispatch_pairs(views, samplers, "u", glsl, expected.size()), expected);
  }
  run();
  for (const auto& [buffer, expected] : results) EXPECT_EQ(buffer.words(), expected);
}

TEST_F(ImageErrata, FourBitChannelsAreFilteredWithTheirBorderAsBytesAre) {
  constexpr uint32_t kLanes = 64;
  constexpr uint32_t kReads = 4;
  std::vector<VkSampler> samplers;
  for (uint32_t s = 0; s < 16; ++s) {
    samplers.push_back(
        make_sampler({.magFilter = static_cast<VkFilter>(s & 1),
                      .minFilter = static_cast<VkFilter>(s >> 1 & 1),
                      .mipmapMode = static_cast<VkSamplerMipmapMode>(s >> 2 & 1),
                      .addressModeU = kBorder,
                      .addressModeV = s % 3 == 0 ? VK_SAMPLER_ADDRESS_MODE_REPEAT : kBorder,
                      .addressModeW = kBorder,
                      .mipLodBias = s < 8 ? 0 : -0.25F,
                      .minLod = s == 9 ? 0.75F : 0,
                      .maxLod = s == 14 ? 1.25F : 8,
                      .borderColor = s == 11 ? VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE
                                             : VK_BORDER_COLOR_FLOAT_OPAQUE_BLACK}));
  }
  std::vector<TestBuffer> results;
  for (const uint32_t count : {8, 16}) {
    const VkComponentMapping swizzle{.g = count == 8 ? VK_COMPONENT_SWIZZLE_G
                                                     : VK_COMPONENT_SWIZZLE_A};
    results.push_back(dispatch_pairs(make_twins(swizzle),
                                     {samplers.begin(), samplers.begin() + count}, "",
                                     fmt::format(R"(
      layout(local_size_x = 64) in;
      void main() {{
        uint n = gl_LocalInvocationIndex;
        vec2 at = (vec2(n % 8, n / 8) - 0.83) / 5.7;
        float lod = float(n % 5) * 0.61 - 0.3;
        for (uint pair = 0; pair < 2 * {}; ++pair) {{
          uint first = 4 * (2 * (64 * (pair / 2) + n) + pair % 2);
          o[first] = textureLodOffset(PAIR(pair % 2, pair / 2), at, lod, ivec2(1, -1));
          o[first + 1] = textureGrad(PAIR(pair % 2, pair / 2), at, vec2(0.21 * lod, 0), vec2(0.01));
          o[first + 2] = textureGather(PAIR(pair % 2, pair / 2), at, 2);
          o[first + 3] = textureGatherOffset(PAIR(pair % 2, pair / 2), at, ivec2(n % 3, -1), 3);
        }}
      }})",
                                                 count),
                                     size_t{count} * kLanes * 2 * kReads * 4));
  }
  run();
  for (const TestBuffer& result : results) {
    const Words words = result.words();
    for (size_t i = 0; i < words.size(); ++i) {
      if (i / (4 * kReads) % 2 != 0) continue;
      ASSERT_NEAR(std::bit_cast<float>(words[i]), std::bit_cast<float>(words[i + 4 * kReads]), 0.01)
          << "word " << i << " of " << words.size();
    }
  }
}

TEST_F(ImageErrata, GathersFromTwoDwordsGiveEveryComponent) {
  const VkComponentMapping kSwizzle{VK_COMPONENT_SWIZZLE_G, VK_COMPONENT_SWIZZLE_A,
                                    VK_COMPONENT_SWIZZLE_R, VK_COMPONENT_SWIZZLE_B};
  const Words red{30, 40, 20, 10};
  const Words green{31, 41, 21, 11};
  const Words zero(4);
  std::vector<std::pair<TestBuffer, Words>> results;
  // With 199 images, the binding table has no room for a second surface of each.
  for (const auto& [format, prefix, count] : {std::tuple{VK_FORMAT_R32G32_UINT, "u", 2},
                                              {VK_FORMAT_R32G32_SINT, "i", 199},
                                              {VK_FORMAT_R32G32_SFLOAT, "", 2}}) {
    const Shape shape{format, {2, 2, 1}};
    VkImage image = make_image(shape);
    upload(image, whole_level(shape, 0), {10, 11, 20, 21, 30, 31, 40, 41});
    std::vector views(count, make_view(image, VK_IMAGE_VIEW_TYPE_2D, format));
    views[1] = make_view(image, VK_IMAGE_VIEW_TYPE_2D, format, kWholeImage, kSwizzle);
    const Words one(4, format == VK_FORMAT_R32G32_SFLOAT ? kOne : 1);
    Words expected;
    for (const Words& part : {red,
                              green,
                              zero,
                              one,
                              {10, 11, 0, one[0]},  //
                              green,
                              one,
                              red,
                              zero,
                              {11, one[0], 10, 0}}) {
      expected.insert(expected.end(), part.begin(), part.end());
    }
    results.emplace_back(dispatch_pairs(views, {make_sampler({})}, prefix, R"(
      layout(local_size_x = 2) in;
      void main() {
        int i = int(gl_LocalInvocationIndex);
        o[5 * i] = textureGatherOffset(PAIR(i, 0), vec2(0), ivec2(1), 0);
        o[5 * i + 1] = textureGatherOffset(PAIR(i, 0), vec2(0.5), ivec2(2 * i), 1);
        o[5 * i + 2] = textureGather(PAIR(i, 0), vec2(0.5), 2);
        o[5 * i + 3] = textureGather(PAIR(i, 0), vec2(0.5), 3);
        o[5 * i + 4] = texelFetch(PAIR(i, 0), ivec2(0), 0);
      })",
                                        expected.size()),
                         expected);
  }
  run();
  for (const auto& [buffer, expected] : results) EXPECT_EQ(buffer.words(), expected);
}

TEST_F(ImageErrata, ReadsOutsideGiveTheAlphaOfAFormatThatHasNone) {
  const TestLayout layout = make_layout(
      {{}, {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE}, {VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER}});
  std::vector<std::pair<TestBuffer, Words>> results;
  for (const auto& [format, declared, prefix, alpha] :
       {std::tuple{VK_FORMAT_R32_SFLOAT, ", r32f", "", kOne},
        {VK_FORMAT_R32_SFLOAT, "", "", kOne},
        {VK_FORMAT_R32_SINT, ", r32i", "i", 1},
        {VK_FORMAT_R16G16_UINT, ", rg16ui", "u", 1},
        {VK_FORMAT_R8_UINT, "", "u", 1},
        {VK_FORMAT_R32G32_SFLOAT, ", rg32f", "", kOne},
        {VK_FORMAT_R8G8B8A8_UINT, "", "u", 0},
        {VK_FORMAT_UNDEFINED, ", r32ui", "u", 0}}) {
    VkDescriptorImageInfo image{.imageLayout = kGeneral};
    VkBufferView texels = VK_NULL_HANDLE;
    if (format != VK_FORMAT_UNDEFINED) {  // That stands for null descriptors.
      image.imageView = make_view(make_image({format}, VK_IMAGE_USAGE_STORAGE_BIT),
                                  VK_IMAGE_VIEW_TYPE_2D, format);
      texels = make(vkCreateBufferView, vkDestroyBufferView,
                    {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                     .buffer = make_buffer({7, 7}).handle,
                     .format = format,
                     .range = VK_WHOLE_SIZE});
    }
    const TestBuffer out = make_buffer(Words(8, 9));
    VkDescriptorSet set = make_set(layout, {out});
    write(set, 1, {.descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, .pImageInfo = &image});
    write(set, 2,
          {.descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER, .pTexelBufferView = &texels});
    bind(make_pipeline(pipeline_info(layout, fmt::format(R"(
      #extension GL_EXT_shader_image_load_formatted : require
      layout(binding = 0) buffer Output {{ {1}vec4 o[]; }};
      layout(binding = 1{0}) uniform {1}image2D image;
      layout(binding = 2{0}) uniform {1}imageBuffer texels;
      void main() {{ o[0] = imageLoad(image, ivec2(-1, 0)); o[1] = imageLoad(texels, 8); }})",
                                                         declared, prefix))));
    bind(layout, set);
    vkCmdDispatch(commands, 1, 1, 1);
    results.emplace_back(out, Words{0, 0, 0, alpha, 0, 0, 0, alpha});
  }
  run();
  for (const auto& [buffer, expected] : results) EXPECT_EQ(buffer.words(), expected);
}

TEST_F(ImageErrata, MultisampledOnesCompileAndReadZeroThroughANullDescriptor) {
  const TestBuffer out = dispatch_with(kSampled, VK_NULL_HANDLE, R"(
    layout(binding = 1) uniform utexture2DMSArray image;
    void main() {
      o[0] = 1 + texelFetch(image, ivec3(0), 2).x;
      o[1] = 2 + textureSamples(image);
      o[2] = 3 + textureSize(image).z;
    })",
                                       3);
  run();
  EXPECT_THAT(out.words(), ElementsAre(1, 2, 3));
}

/// No format that we offer promises depth comparisons, though the sampler makes them.
class ShadowGradients : public ImageErrata {
 protected:
  ShadowGradients() { validate = false; }
};

TEST_F(ShadowGradients, ChooseTheLevelOfTheLongerOne) {
  const Shape shape{VK_FORMAT_R32_SFLOAT, {32, 8, 1}, 4, 2};
  VkImage image = make_image(shape);
  for (uint32_t level = 0; level < shape.levels; ++level) {
    const VkBufferImageCopy region = whole_level(shape, level);
    upload(image, region, Words(texels_of(region), std::bit_cast<uint32_t>(level / 4.0F)));
  }
  VkSampler sampler = make_sampler(
      {.mipLodBias = 1, .compareEnable = VK_TRUE, .compareOp = VK_COMPARE_OP_LESS, .maxLod = 8});
  const TestBuffer out =
      dispatch_with(VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
                    make_view(image, VK_IMAGE_VIEW_TYPE_2D_ARRAY, shape.format), R"(
    layout(binding = 1) uniform sampler2DArrayShadow image;
    uint level(vec2 x, vec2 y) {
      float passes = 0;
      for (int i = 0; i < 3; ++i) passes += textureGrad(image, vec4(0.5, 0.5, 1, i / 4.0 + 0.1), x, y);
      return uint(passes);
    }
    void main() {
      o[0] = level(vec2(0), vec2(0));
      o[1] = level(vec2(1.0 / 32, 0), vec2(0, 1.0 / 32));
      o[2] = level(vec2(1.0 / 32, 0), vec2(0, -2.0 / 8));
      o[3] = level(vec2(2.2 / 32, 2.2 / 8), vec2(0));
    })",
                    4, sampler);
  run();
  EXPECT_THAT(out.words(), ElementsAre(0, 1, 2, 3));
}

}  // namespace
}  // namespace genvk::icd
