// What the older GPUs do in the kernel, and the newer in hardware: all must agree.
#include <fmt/format.h>

#include "tests/system/icd/harness/images.h"

namespace genvk::icd {
namespace {

using testing::ElementsAre;

struct WideFormat {
  VkFormat format;
  const char* glsl;
  uint32_t words;
};
constexpr WideFormat kWideFormats[] = {{VK_FORMAT_R32G32B32A32_UINT, "rgba32ui", 4},
                                       {VK_FORMAT_R32G32_UINT, "rg32ui", 2}};

/// Swaps each texel's first two channels in place. It also reads one texel past each end of each
/// axis, and counts those that are not zero.
std::string swap_in_place(const WideFormat& format, const char* type, const char* axes,
                          VkExtent3D size) {
  return fmt::format(R"(
    layout(local_size_x = 16) in;
    layout(binding = 1, {0}) uniform {1} image;
    void main() {{
      ivec3 size = ivec3({3}, {4}, {5});
      for (int x = int(gl_LocalInvocationIndex) - 1; x <= size.x; x += 16)
        for (int y = -1; y <= size.y; ++y)
          for (int z = -1; z <= size.z; ++z) {{
            uvec4 texel = imageLoad(image, ivec3(x, y, z).{2});
            bvec3 inside = lessThan(uvec3(x, y, z), uvec3(size));
            if (all(inside)) imageStore(image, ivec3(x, y, z).{2}, texel.yxzw);
            if (ivec3(inside).{2} != ivec3(1).{2} && texel.xyz != uvec3(0)) atomicAdd(o[0], 1);
          }}
    }})",
                     format.glsl, type, axes, size.width, size.height, size.depth);
}

Words swapped(Words data, size_t first, uint32_t words) {
  for (size_t i = first; i < data.size(); i += words) std::swap(data[i], data[i + 1]);
  return data;
}

struct WideView {
  Shape shape;
  VkImageViewType type;
  const char* glsl;
  const char* axes;
  uint32_t level;
  uint32_t first_layer = 0;
};
const WideView kWideViews[] = {
    {{.extent = {45, 150, 1}, .levels = 4, .layers = 3},
     VK_IMAGE_VIEW_TYPE_2D_ARRAY,
     "uimage2DArray",
     "xyz",
     2,
     1},
    {{.extent = {300, 30, 1}, .tiling = VK_IMAGE_TILING_LINEAR},
     VK_IMAGE_VIEW_TYPE_2D,
     "uimage2D",
     "xy",
     0},
    {{.extent = {22, 27, 28}, .levels = 3, .type = VK_IMAGE_TYPE_3D},
     VK_IMAGE_VIEW_TYPE_3D,
     "uimage3D",
     "xyz",
     2},
    {{.extent = {37, 1, 1}, .levels = 2, .layers = 4, .type = VK_IMAGE_TYPE_1D},
     VK_IMAGE_VIEW_TYPE_1D_ARRAY,
     "uimage1DArray",
     "xz",
     1,
     2}};

TEST_F(Images, OfWideTexelsAreReadAndWrittenByOneShader) {
  std::vector<std::pair<TestBuffer, Words>> results;
  for (const WideFormat& format : kWideFormats) {
    for (auto [shape, type, glsl, axes, level, first_layer] : kWideViews) {
      shape.format = format.format;
      VkImage image = make_image(shape, VK_IMAGE_USAGE_STORAGE_BIT);
      const VkBufferImageCopy region = whole_level(shape, level);
      const Words data = noise(texels_of(region) * format.words, level);
      upload(image, region, data);
      const uint32_t layers = shape.layers - first_layer;
      VkExtent3D size = region.imageExtent;
      size.depth *= layers;
      VkImageView view =
          make_view(image, type, shape.format, {kColor, level, 1, first_layer, layers});
      results.emplace_back(dispatch_with(VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, view,
                                         swap_in_place(format, glsl, axes, size), 1),
                           Words{0});
      results.emplace_back(download(image, region, data.size()),
                           swapped(data, data.size() / shape.layers * first_layer, format.words));
    }
  }
  run();
  for (const auto& [buffer, expected] : results) EXPECT_EQ(buffer.words(), expected);
}

TEST_F(Images, InBuffersOfWideTexelsAreReadAndWrittenByOneShader) {
  constexpr uint32_t kTexels = 9000;
  const TestBuffer strays = make_buffer({0});
  const TestLayout layout = make_layout({{}, {VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER}});
  std::vector<std::pair<TestBuffer, Words>> results;
  for (const WideFormat& format : kWideFormats) {
    const TestBuffer data = make_buffer(noise(4 + kTexels * format.words, 5));
    results.emplace_back(data, swapped(data.words(), 4, format.words));
    VkBufferView view = make(vkCreateBufferView, vkDestroyBufferView,
                             {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                              .buffer = data.handle,
                              .format = format.format,
                              .offset = 16,
                              .range = VK_WHOLE_SIZE});
    VkDescriptorSet set = make_set(layout, {strays});
    write(set, 1,
          {.descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER, .pTexelBufferView = &view});
    bind(make_pipeline(
        pipeline_info(layout, "layout(binding = 0) buffer Output { uint o[]; };" +
                                  swap_in_place(format, "uimageBuffer", "x", {kTexels, 1, 1}))));
    bind(layout, set);
    vkCmdDispatch(commands, 1, 1, 1);
  }
  run();
  for (const auto& [buffer, expected] : results) EXPECT_EQ(buffer.words(), expected);
  EXPECT_THAT(strays.words(), ElementsAre(0));
}

TEST_F(Images, AreFetchedSampledAndGatheredThroughTheirViewsSwizzle) {
  VkSampler sampler =
      make(vkCreateSampler, vkDestroySampler, {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO});
  const auto look = [&](VkFormat format, const char* type, const char* scale) {
    const Shape shape{format, {2, 2, 1}};
    VkImage image = make_image(shape);
    upload(image, whole_level(shape, 0), {0x04030201, 0x14131211, 0x24232221, 0x34333231});
    const VkComponentMapping swizzle{VK_COMPONENT_SWIZZLE_A, VK_COMPONENT_SWIZZLE_ONE,
                                     VK_COMPONENT_SWIZZLE_IDENTITY, VK_COMPONENT_SWIZZLE_ZERO};
    return dispatch_with(VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
                         make_view(image, VK_IMAGE_VIEW_TYPE_2D, format, kWholeImage, swizzle),
                         fmt::format(R"(
      layout(binding = 1) uniform {} image;
      uint bytes(vec4 v) {{ return packUnorm4x8(v / {}); }}
      void main() {{
        o[0] = bytes(texelFetch(image, ivec2(1, 0), 0));
        o[1] = bytes(textureLod(image, vec2(0.25, 0.75), 0));
        o[2] = bytes(textureGather(image, vec2(0.5), 0));
        o[3] = bytes(textureGather(image, vec2(0.5), 1));
      }})",
                                     type, scale),
                         4, sampler);
  };
  const TestBuffer floats = look(VK_FORMAT_R8G8B8A8_UNORM, "sampler2D", "1");
  const TestBuffer integers = look(VK_FORMAT_R8G8B8A8_UINT, "usampler2D", "255");
  run();
  EXPECT_THAT(floats.words(), ElementsAre(0x0013ff14, 0x0023ff24, 0x04143424, 0xffffffff));
  EXPECT_THAT(integers.words(), ElementsAre(0x00130114, 0x00230124, 0x04143424, 0x01010101));
}

TEST_F(Images, OfFourBitChannelsAreSampledAndClearedInVulkansOrder) {
  const Shape shape{VK_FORMAT_B4G4R4A4_UNORM_PACK16, {2, 1, 1}};
  VkSampler sampler =
      make(vkCreateSampler, vkDestroySampler, {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO});
  VkImage image = make_image(shape);
  upload(image, whole_level(shape, 0), {0x5678'1234});
  const auto look = [&](VkComponentMapping swizzle) {
    return dispatch_with(
        VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
        make_view(image, VK_IMAGE_VIEW_TYPE_2D, shape.format, kWholeImage, swizzle), R"(
      layout(binding = 1) uniform sampler2D image;
      void main() {
        o[0] = packUnorm4x8(texelFetch(image, ivec2(0), 0));
        o[1] = packUnorm4x8(textureGather(image, vec2(0.5), 0));
      })",
        2, sampler);
  };
  const TestBuffer plain = look({});
  const TestBuffer swizzled = look({.r = VK_COMPONENT_SWIZZLE_A, .b = VK_COMPONENT_SWIZZLE_R});
  barrier();
  const VkClearColorValue color{.float32 = {1 / 15.F, 2 / 15.F, 3 / 15.F, 4 / 15.F}};
  vkCmdClearColorImage(commands, image, kGeneral, &color, 1, &kWholeImage);
  const TestBuffer cleared = download(image, whole_level(shape, 0), 1);
  run();
  EXPECT_THAT(plain.words(), ElementsAre(0x44112233, 0x33777733));
  EXPECT_THAT(swizzled.words(), ElementsAre(0x44332244, 0x44888844));
  EXPECT_THAT(cleared.words(), ElementsAre(0x3214'3214));
}

TEST_F(Images, HaveTheSameOpaqueBordersInEveryFormat) {
  const auto border = [&](VkFormat format, VkBorderColor color, const char* type) {
    VkSampler sampler = make(vkCreateSampler, vkDestroySampler,
                             {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                              .addressModeU = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
                              .borderColor = color});
    return dispatch_with(VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
                         make_view(make_image({format}), VK_IMAGE_VIEW_TYPE_2D, format),
                         fmt::format(R"(
      layout(binding = 1) uniform {} image;
      void main() {{
        for (int i = 0; i < 4; ++i) o[i] = uint(textureLod(image, vec2(-3, 0.5), 0)[i]);
      }})",
                                     type),
                         4, sampler);
  };
  std::vector<TestBuffer> blacks;
  std::vector<TestBuffer> whites;
  for (const VkFormat format : {VK_FORMAT_R8G8B8A8_UNORM, VK_FORMAT_B4G4R4A4_UNORM_PACK16}) {
    blacks.push_back(border(format, VK_BORDER_COLOR_FLOAT_OPAQUE_BLACK, "sampler2D"));
    whites.push_back(border(format, VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE, "sampler2D"));
  }
  for (const VkFormat format : {VK_FORMAT_R8G8B8A8_UINT, VK_FORMAT_A2B10G10R10_UINT_PACK32,
                                VK_FORMAT_R16G16B16A16_UINT, VK_FORMAT_R32G32B32A32_UINT}) {
    blacks.push_back(border(format, VK_BORDER_COLOR_INT_OPAQUE_BLACK, "usampler2D"));
    whites.push_back(border(format, VK_BORDER_COLOR_INT_OPAQUE_WHITE, "usampler2D"));
  }
  run();
  for (size_t i = 0; i < blacks.size(); ++i) {
    EXPECT_THAT(blacks[i].words(), ElementsAre(0, 0, 0, 1)) << "format " << i;
    EXPECT_THAT(whites[i].words(), ElementsAre(1, 1, 1, 1)) << "format " << i;
  }
}

}  // namespace
}  // namespace genvk::icd
