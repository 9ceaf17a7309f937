// Copies, fills and clears, and the images that shaders then see.
#include <algorithm>
#include <bit>
#include <numeric>

#include "tests/system/icd/harness/images.h"

namespace genvk::icd {
namespace {

using testing::ElementsAre;
using Bytes = std::vector<uint8_t>;

Bytes bytes_of(const TestBuffer& buffer) { return {buffer.bytes.begin(), buffer.bytes.end()}; }

using Transfers = DeviceTest;

TEST_F(Transfers, CopyExactlyTheirBytesAtEveryAlignment) {
  std::vector<VkBufferCopy> regions;
  VkDeviceSize end = 0;
  for (const VkDeviceSize size : {1, 4, 16, 37, 4096, 4131}) {
    for (const VkDeviceSize from : {0, 1, 4, 51}) {
      for (const VkDeviceSize to : {0, 3, 20}) {
        regions.push_back({from, end + to, size});
        end += (to + size + 79) / 64 * 64;
      }
    }
  }
  const TestBuffer source = make_buffer(noise(1100, 1));
  const TestBuffer destination = make_buffer(noise(end / 4, 2));
  Bytes expected = bytes_of(destination);
  for (const auto [from, to, size] : regions) std::copy_n(&source.bytes[from], size, &expected[to]);
  vkCmdCopyBuffer(commands, source.handle, destination.handle, regions.size(), regions.data());
  run();
  EXPECT_EQ(bytes_of(destination), expected);
}

TEST_F(Transfers, FillAndUpdateExactlyTheirWords) {
  const TestBuffer buffer = make_buffer(noise(20000, 3));
  Words expected = buffer.words();
  for (const auto& [first, count] : {std::pair{1, 1}, {4, 8}, {15, 3}, {21, 1502}}) {
    vkCmdFillBuffer(commands, buffer.handle, first * 4, count * 4, first);
    std::fill_n(&expected[first], count, first);
  }
  vkCmdFillBuffer(commands, buffer.handle, 19995 * 4, VK_WHOLE_SIZE, 7);
  std::fill_n(&expected[19995], 5, 7);
  for (const auto& [first, count] : {std::pair{1601, 1}, {2003, 16384}}) {
    const Words data = noise(count, first);
    vkCmdUpdateBuffer(commands, buffer.handle, first * 4, count * 4, data.data());
    std::ranges::copy(data, &expected[first]);
  }
  run();
  EXPECT_EQ(buffer.words(), expected);
}

TEST_F(Images, KeepEveryLevelAndSliceApartThroughACopyToTheOtherTiling) {
  const std::pair<Shape, uint32_t> kCases[] = {
      {{VK_FORMAT_R8_UNORM, {139, 37, 1}, 3, 2}, 1},
      {{VK_FORMAT_R5G6B5_UNORM_PACK16, {67, 1, 1}, 3, 3, VK_IMAGE_TYPE_1D}, 2},
      {{VK_FORMAT_R32G32B32A32_SFLOAT, {9, 35, 1}, 4, 2}, 16},
      {{VK_FORMAT_R8G8B8A8_UNORM, {10, 6, 5}, 1, 1, VK_IMAGE_TYPE_3D}, 4}};
  std::vector<std::pair<TestBuffer, Bytes>> results;
  for (auto [shape, texel_bytes] : kCases) {
    VkImage tiled = make_image(shape);
    shape.tiling = VK_IMAGE_TILING_LINEAR;
    VkImage linear = make_image(shape);
    for (uint32_t level = 0; level < shape.levels; ++level) {
      const VkBufferImageCopy region = whole_level(shape, level);
      upload(tiled, region, noise(texels_of(region) * texel_bytes / 4 + 1, level));
    }
    for (uint32_t level = 0; level < shape.levels; ++level) {
      const VkBufferImageCopy region = whole_level(shape, level);
      const VkImageCopy copy{
          region.imageSubresource, {}, region.imageSubresource, {}, region.imageExtent};
      vkCmdCopyImage(commands, tiled, kGeneral, linear, kGeneral, 1, &copy);
      const size_t size = texels_of(region) * texel_bytes;
      Bytes expected = bytes_of(make_buffer(noise(size / 4 + 1, level)));
      std::fill(expected.begin() + size, expected.end(), 0);
      results.emplace_back(download(linear, region, size / 4 + 1), expected);
    }
  }
  run();
  for (const auto& [buffer, expected] : results) EXPECT_EQ(bytes_of(buffer), expected);
}

TEST_F(Images, ThatAreLinearShowAClearAndAPartialCopyWhereTheirLayoutSays) {
  const Shape shape{VK_FORMAT_R8G8B8A8_SRGB, {6, 4, 1}, 2, 2, VK_IMAGE_TYPE_2D,
                    VK_IMAGE_TILING_LINEAR};
  VkImage image = make_image(shape);
  const VkClearColorValue color{.float32 = {1, 0.5F, 0, 0.2F}};
  vkCmdClearColorImage(commands, image, kGeneral, &color, 1, &kWholeImage);
  barrier();
  upload(image,
         {.bufferOffset = 4,
          .bufferRowLength = 3,
          .imageSubresource = {kColor, 1, 1, 1},
          .imageOffset = {1, 0, 0},
          .imageExtent = {2, 2, 1}},
         {0, 1, 2, 3, 4, 5});
  run();

  const VkImageSubresource subresource{kColor, 1, 1};
  VkSubresourceLayout layout;
  vkGetImageSubresourceLayout(device, image, &subresource, &layout);
  void* data = nullptr;
  check(vkMapMemory(device, last_memory, layout.offset, layout.size, 0, &data));
  const auto* first = static_cast<const uint32_t*>(data);
  const uint32_t* second = first + layout.rowPitch / 4;
  constexpr uint32_t kCleared = 0x3300bcff;
  EXPECT_THAT(Words(first, first + 3), ElementsAre(kCleared, 1, 2));
  EXPECT_THAT(Words(second, second + 3), ElementsAre(kCleared, 4, 5));
}

// The sampler and the typed port address an image by themselves, so they check our copies' tiling.

TEST_F(Images, HaveTheAttachmentFormatThatGooglesAmberAsksFor) {
  VkFormatProperties properties{};
  vkGetPhysicalDeviceFormatProperties(physical, VK_FORMAT_B8G8R8A8_UNORM, &properties);
  EXPECT_NE(properties.optimalTilingFeatures & VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT, 0);
}

TEST_F(Images, MayHaveTheUsageOfAnyViewIfTheyAskForExtendedUsage) {
  const auto allows = [this](VkFormat format, VkImageUsageFlags usage, VkImageCreateFlags flags) {
    VkImageFormatProperties properties{};
    return vkGetPhysicalDeviceImageFormatProperties(
               physical, format, VK_IMAGE_TYPE_2D, VK_IMAGE_TILING_OPTIMAL, usage,
               VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | flags, &properties) == VK_SUCCESS;
  };
  constexpr VkImageCreateFlags kExtended = VK_IMAGE_CREATE_EXTENDED_USAGE_BIT;
  for (const auto usage : {VK_IMAGE_USAGE_STORAGE_BIT, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT}) {
    EXPECT_FALSE(allows(VK_FORMAT_R8G8B8A8_SRGB, usage, 0));
    EXPECT_TRUE(allows(VK_FORMAT_R8G8B8A8_SRGB, usage, kExtended));
  }
  EXPECT_FALSE(allows(VK_FORMAT_R16_UINT, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT, kExtended));
}

TEST_F(Images, AreFetchedFromTheLevelAndLayerOfTheirView) {
  const Shape shape{VK_FORMAT_R32_UINT, {80, 70, 1}, 3, 3};
  VkImage image = make_image(shape);
  const Words data = noise(40 * 35 * 3, 9);
  upload(image, whole_level(shape, 1), data);
  const TestBuffer out =
      dispatch_with(VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE,
                    make_view(image, VK_IMAGE_VIEW_TYPE_2D, shape.format, {kColor, 1, 2, 2, 1}), R"(
    layout(local_size_x = 40) in;
    layout(binding = 1) uniform utexture2D image;
    void main() {
      int x = int(gl_LocalInvocationIndex);
      for (int y = 0; y < textureSize(image, 0).y; ++y) {
        o[y * 40 + x] = texelFetch(image, ivec2(x, y), 0).x;
      }
    })",
                    40 * 35);
  run();
  EXPECT_EQ(out.words(), Words(data.end() - 40 * 35, data.end()));
}

TEST_F(Images, AreReadAndWrittenInOneLevelOfAVolume) {
  const Shape shape{VK_FORMAT_R8G8B8A8_UNORM, {8, 6, 6}, 2, 1, VK_IMAGE_TYPE_3D};
  VkImage image = make_image(shape, VK_IMAGE_USAGE_STORAGE_BIT);
  Words data = noise(4 * 3 * 3, 4);
  upload(image, whole_level(shape, 1), data);
  const TestBuffer size =
      dispatch_with(VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
                    make_view(image, VK_IMAGE_VIEW_TYPE_3D, shape.format, {kColor, 1, 1, 0, 1}), R"(
    layout(local_size_x = 5, local_size_y = 3, local_size_z = 3) in;
    layout(binding = 1, rgba8) uniform image3D image;
    void main() {
      ivec3 at = ivec3(gl_LocalInvocationID);
      imageStore(image, at, imageLoad(image, at).gbar);
      o[at.y] = imageSize(image)[at.y];
    })",
                    3);
  const TestBuffer result = download(image, whole_level(shape, 1), data.size());
  run();
  for (uint32_t& texel : data) texel = std::rotr(texel, 8);
  EXPECT_EQ(result.words(), data);
  EXPECT_THAT(size.words(), ElementsAre(4, 3, 3));
}

TEST_F(Images, AreFilteredAndBorderedAsTheirSamplerSays) {
  const Shape shape{VK_FORMAT_R32_SFLOAT, {2, 2, 1}, 2};
  VkImage image = make_image(shape);
  const auto bits = [](float value) { return std::bit_cast<uint32_t>(value); };
  upload(image, whole_level(shape, 0), {bits(10), bits(20), bits(30), bits(40)});
  upload(image, whole_level(shape, 1), {bits(105)});
  VkSampler sampler = make(vkCreateSampler, vkDestroySampler,
                           {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                            .magFilter = VK_FILTER_LINEAR,
                            .minFilter = VK_FILTER_LINEAR,
                            .mipmapMode = VK_SAMPLER_MIPMAP_MODE_LINEAR,
                            .addressModeU = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
                            .addressModeV = VK_SAMPLER_ADDRESS_MODE_REPEAT,
                            .mipLodBias = -1,
                            .maxLod = VK_LOD_CLAMP_NONE,
                            .borderColor = VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE});
  const TestBuffer out = dispatch_with(VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
                                       make_view(image, VK_IMAGE_VIEW_TYPE_2D, shape.format), R"(
    layout(binding = 1) uniform sampler2D image;
    uint at(float u, float v, float lod) { return uint(round(textureLod(image, vec2(u, v), lod).x)); }
    void main() {
      o[0] = at(0.5, 0.25, 0); o[1] = at(0.75, 1.75, 0); o[2] = at(3, 0.25, 0); o[3] = at(0.5, 0.5, 1.5);
    })",
                                       4, sampler);
  run();
  EXPECT_THAT(out.words(), ElementsAre(15, 40, 1, 65));
}

TEST_F(Images, OfCubesAndLayersAreAddressedByDirectionGradientAndLevel) {
  const Shape shape{
      .extent = {4, 4, 1}, .levels = 3, .layers = 12, .flags = VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT};
  VkImage image = make_image(shape, VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT);
  // A texel holds 1000 times its level, plus its place in that level.
  for (uint32_t level = 0; level < shape.levels; ++level) {
    Words texels(texels_of(whole_level(shape, level)));
    std::iota(texels.begin(), texels.end(), 1000 * level);
    upload(image, whole_level(shape, level), texels);
  }
  VkSampler sampler =
      make(vkCreateSampler, vkDestroySampler,
           {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, .maxLod = VK_LOD_CLAMP_NONE});
  const TestBuffer cubes =
      dispatch_with(VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
                    make_view(image, VK_IMAGE_VIEW_TYPE_CUBE_ARRAY, shape.format), R"(
    layout(binding = 1) uniform usamplerCubeArray image;
    void main() {
      vec4 up = vec4(0.2, 8, 0.2, 0);
      o[0] = textureLod(image, vec4(4, 3, -1, 1), 0).x;
      o[1] = textureLod(image, vec4(0.3, -0.6, -2, 0), 1).x;
      o[2] = textureGrad(image, up, vec3(0), vec3(8, 0, 0)).x;
      o[3] = textureGrad(image, up, up.xyz, vec3(0)).x;
      o[4] = uint(dot(textureSize(image, 2), vec3(100, 10, 1)));
      o[5] = textureQueryLevels(image);
    })",
                    6, sampler);
  const TestBuffer layers =
      dispatch_with(VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
                    make_view(image, VK_IMAGE_VIEW_TYPE_2D_ARRAY, shape.format), R"(
    layout(binding = 1) uniform usampler2DArray image;
    void main() {
      o[0] = texelFetch(image, ivec3(1, 0, 7), 1).x;
      o[1] = textureGrad(image, vec3(0.1, 0.6, 3), vec2(0.5, 0), vec2(0)).x;
      o[2] = textureSize(image, 1).z;
    })",
                    3, sampler);
  const TestBuffer faces = dispatch_with(
      VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
      make_view(image, VK_IMAGE_VIEW_TYPE_CUBE_ARRAY, shape.format, {kColor, 0, 1, 0, 12}), R"(
    layout(binding = 1, r32ui) uniform uimageCubeArray image;
    void main() { o[0] = imageLoad(image, ivec3(1, 2, 8)).x; o[1] = imageSize(image).z; })",
      2);
  run();
  EXPECT_THAT(cubes.words(), ElementsAre(98, 1022, 1011, 42, 112, 3));
  EXPECT_THAT(layers.words(), ElementsAre(1029, 1014, 12));
  EXPECT_THAT(faces.words(), ElementsAre(137, 2));
}

TEST_F(Images, InTexelBuffersConvertAndStayInTheirRange) {
  const TestBuffer out = make_buffer(Words(3));
  const TestBuffer data = make_buffer({0, 0, 0, 0, 0x00020001, 0x00040003, 0x00060005});
  VkBufferView view = make(vkCreateBufferView, vkDestroyBufferView,
                           {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                            .buffer = data.handle,
                            .format = VK_FORMAT_R16G16_UINT,
                            .offset = 16,
                            .range = 8});
  const TestLayout layout = make_layout({{}, {VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER}});
  VkDescriptorSet set = make_set(layout, {out});
  write(set, 1,
        {.descriptorType = VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, .pTexelBufferView = &view});
  bind(make_pipeline(pipeline_info(layout, R"(
    layout(binding = 0) buffer Output { uint o[]; };
    #extension GL_EXT_samplerless_texture_functions : require
    layout(binding = 1) uniform utextureBuffer texels;
    void main() {
      o[0] = textureSize(texels); o[1] = texelFetch(texels, 1).y; o[2] = texelFetch(texels, 2).x;
    })")));
  bind(layout, set);
  vkCmdDispatch(commands, 1, 1, 1);
  run();
  EXPECT_THAT(out.words(), ElementsAre(2, 4, 0));
}

}  // namespace
}  // namespace genvk::icd
