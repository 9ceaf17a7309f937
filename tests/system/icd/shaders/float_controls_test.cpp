// The float controls that the device reports, against what its arithmetic does.
#include "tests/system/icd/harness/device_test.h"

namespace genvk::icd {
namespace {

using FloatControls = DeviceTest;

TEST_F(FloatControls, HalfDenormalsAreOfferedExactlyWhereArithmeticKeepsThem) {
  VkPhysicalDeviceFloatControlsProperties controls{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES};
  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &controls};
  vkGetPhysicalDeviceProperties2(physical, &properties);

  // The halves 1 and 2 are denormals: one and two times 2^-24.
  const TestBuffer data = make_buffer({0x0002'0001, 0, 0});
  bind_shader(R"(
    #extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
    layout(binding = 0) buffer B { uint halves, sum, converted; };
    void main() {
      f16vec2 pair = unpackFloat2x16(halves);
      sum = packFloat2x16(f16vec2(pair.x + pair.y, 0));
      converted = packHalf2x16(2 * unpackHalf2x16(halves));
    })",
              {data});
  vkCmdDispatch(commands, 1, 1, 1);
  run();
  EXPECT_EQ(data.words()[1], controls.shaderDenormPreserveFloat16 ? 3U : 0U);
  EXPECT_EQ(data.words()[2], 0x0004'0002U) << "conversions keep denormals on every GPU";
}

}  // namespace
}  // namespace genvk::icd
