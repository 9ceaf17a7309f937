// No entry point depends on its caller's floating-point environment, or changes it.
#include "support/float_environment.h"

#include <xmmintrin.h>

#include <array>
#include <cfenv>
#include <thread>
#include <tuple>

#include "tests/system/icd/harness/images.h"

namespace genvk::icd {
namespace {

using testing::Each;
using testing::ElementsAre;

/// MXCSR, the x87 control word, and the x87 exception flags.
std::tuple<uint32_t, uint32_t, uint32_t> current_environment() {
  std::fenv_t all{};
  std::fegetenv(&all);
  return {all.__mxcsr, all.__control_word, all.__status_word & kFloatExceptions};
}

void round_upward_and_flush() {
  constexpr uint32_t kDenormalsAreZero = 1 << 6;
  std::fesetround(FE_UPWARD);
  _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | kDenormalsAreZero);
}
void trap_on_everything() { feenableexcept(FE_ALL_EXCEPT); }
void keep_the_default() {}
/// The next x87 instruction that waits will trap.
void leave_a_trap_pending() {
  std::feraiseexcept(FE_OVERFLOW);
  feenableexcept(FE_OVERFLOW);
}

class CallersFloats : public Images, public testing::WithParamInterface<void (*)()> {
 protected:
  /// The validation layer computes with floats of its own.
  CallersFloats() { validate = false; }

  /// Calls `work` in the environment under test, and checks that it is the same afterwards.
  void in_environment(const std::function<void()>& work) const {
    const DefaultFloatEnvironment outside;
    std::feclearexcept(FE_ALL_EXCEPT);
    GetParam()();
    const auto before = current_environment();
    work();
    const auto after = current_environment();
    std::fesetenv(FE_DFL_ENV);
    EXPECT_EQ(after, before);
  }
};

TEST_P(CallersFloats, DoNotReachTheCompilerItsThreadsOrTheGpu) {
  const TestBuffer out = make_buffer({0, 0, 0, 0, 0, 0, 0x3f800000});
  const TestLayout layout = make_layout({{}});
  const std::vector infos(4, pipeline_info(layout, R"(
    layout(binding = 0) buffer B { float rounded, sum, infinite; uint halves, tiny; float a, b; };
    void main() {
      float half_way = 2.5, one = 1.0, zero = 0.0, huge = 1e30;
      rounded = roundEven(half_way);
      sum = one + 1e-10;
      infinite = one / zero;
      halves = packHalf2x16(vec2(huge, one + 1e-4));
      tiny = packHalf2x16(vec2(one * 1e-7, 0));
      a = b + 1e-10;
    })"));
  std::array<VkPipeline, 4> pipelines{};
  in_environment([&] {
    check(vkCreateComputePipelines(device, VK_NULL_HANDLE, infos.size(), infos.data(), nullptr,
                                   pipelines.data()));
  });
  for (VkPipeline pipeline : pipelines) {
    at_end([=, this] { vkDestroyPipeline(device, pipeline, nullptr); });
    in_environment([&] {
      commands = make_commands();
      bind(pipeline);
      bind(layout, make_set(layout, {out}));
      // Enough to outgrow the command buffer's first blocks of memory.
      for (uint32_t i = 0; i < 300; ++i) {
        push(layout, {i});
        vkCmdDispatch(commands, 1, 1, 1);
        barrier();
      }
      run();
    });
    EXPECT_THAT(out.words(), ElementsAre(0x40000000, 0x3f800000, 0x7f800000, 0x3c007c00, 2,
                                         0x3f800000, 0x3f800000));
  }
}

TEST_P(CallersFloats, DoNotReachTheConversionsOfClearColoursAndSamplers) {
  const Shape shape{VK_FORMAT_R16G16B16A16_SFLOAT};
  const VkClearColorValue colour{.float32 = {1.0001F, 1e-7F, 0.1F, 2049}};
  TestBuffer texel;
  in_environment([&] {
    VkImage image = make_image(shape);
    vkCmdClearColorImage(commands, image, kGeneral, &colour, 1, &kWholeImage);
    texel = download(image, whole_level(shape, 0), 2);
    make(vkCreateSampler, vkDestroySampler,
         {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, .mipLodBias = 0.1F, .maxLod = 1.3F});
    run();
  });
  EXPECT_THAT(texel.words(), ElementsAre(0x00023c00, 0x68002e66));
}

TEST_P(CallersFloats, DoNotReachTheCreationAndDestructionOfADevice) {
  clean_up_to(0);
  create_instance();
  const size_t first = cleanup_count();
  Words filled;
  in_environment([&] {
    create_device();
    create_commands();
    const TestBuffer buffer = make_buffer(Words(4));
    vkCmdFillBuffer(commands, buffer.handle, 0, VK_WHOLE_SIZE, 7);
    run();
    filled = buffer.words();
    clean_up_to(first);
  });
  EXPECT_THAT(filled, Each(7));
}

INSTANTIATE_TEST_SUITE_P(, CallersFloats,
                         testing::Values(keep_the_default, round_upward_and_flush,
                                         trap_on_everything, leave_a_trap_pending));

TEST(HostFloatEnvironment, IsTheDefaultInsideTheGuardAndInThreadsStartedThere) {
  const DefaultFloatEnvironment outside;
  std::fesetenv(FE_DFL_ENV);
  const auto standard = current_environment();
  round_upward_and_flush();
  trap_on_everything();
  const auto callers = current_environment();
  auto inside = callers;
  auto in_thread = callers;
  {
    const DefaultFloatEnvironment guard;
    inside = current_environment();
    std::thread([&] { in_thread = current_environment(); }).join();
    std::feraiseexcept(FE_ALL_EXCEPT);
  }
  const auto after = current_environment();
  std::fesetenv(FE_DFL_ENV);
  EXPECT_EQ(inside, standard);
  EXPECT_EQ(in_thread, standard);
  EXPECT_EQ(after, callers);
}

}  // namespace
}  // namespace genvk::icd
