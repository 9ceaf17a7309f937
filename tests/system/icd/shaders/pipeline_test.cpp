// Making pipelines and other objects, with bad input and failing allocators too.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "tests/system/icd/harness/device_test.h"

namespace genvk::icd {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Bytes = std::vector<uint8_t>;

/// It adds its specialization constant to a word, by way of a table of constant data.
const char* const kAddConstant = R"(
  layout(constant_id = 3) const uint kAmount = 1;
  layout(binding = 0) buffer Output { uint total; };
  const uint kZeros[24] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 9};
  void main() { atomicAdd(total, kAmount + kZeros[gl_WorkGroupID.x]); })";

class Pipelines : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    layout = make_layout({{}});
    info = pipeline_info(layout, kAddConstant);
  }

  VkComputePipelineCreateInfo adding(uint32_t amount) {
    static constexpr VkSpecializationMapEntry kEntry{3, 0, 4};
    auto& [key, specialization] = *specializations_.try_emplace(amount).first;
    specialization = {1, &kEntry, 4, &key};
    VkComputePipelineCreateInfo specialized = info;
    specialized.stage.pSpecializationInfo = &specialization;
    return specialized;
  }

  VkPipelineCache make_cache(const Bytes& data = {}) {
    return make(vkCreatePipelineCache, vkDestroyPipelineCache,
                {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                 .initialDataSize = data.size(),
                 .pInitialData = data.data()});
  }

  Bytes data_of(VkPipelineCache cache) {
    size_t size = 0;
    check(vkGetPipelineCacheData(device, cache, &size, nullptr));
    Bytes data(size);
    check(vkGetPipelineCacheData(device, cache, &size, data.data()));
    return data;
  }

  bool holds(VkPipelineCache cache, uint32_t amount) {
    VkComputePipelineCreateInfo probe = adding(amount);
    probe.flags = VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT;
    VkPipeline pipeline = VK_NULL_HANDLE;
    const VkResult result = vkCreateComputePipelines(device, cache, 1, &probe, nullptr, &pipeline);
    EXPECT_EQ(result, pipeline != VK_NULL_HANDLE ? VK_SUCCESS : VK_PIPELINE_COMPILE_REQUIRED);
    vkDestroyPipeline(device, pipeline, nullptr);
    return result == VK_SUCCESS;
  }

  /// Runs 24 workgroups of each.
  uint32_t total_of(std::span<const VkPipeline> pipelines) {
    const TestBuffer out = make_buffer({0});
    bind(layout, make_set(layout, {out}));
    for (VkPipeline pipeline : pipelines) {
      bind(pipeline);
      vkCmdDispatch(commands, 24, 1, 1);
    }
    run();
    return out.data()[0];
  }

  TestLayout layout;
  VkComputePipelineCreateInfo info{};

 private:
  std::map<uint32_t, VkSpecializationInfo> specializations_;
};

TEST_F(Pipelines, OfOneCallEachGetTheirOwnKernel) {
  std::vector<VkComputePipelineCreateInfo> infos(8);
  for (uint32_t i = 0; i < infos.size(); ++i) infos[i] = adding(1U << i);
  std::vector<VkPipeline> pipelines(infos.size());
  check(vkCreateComputePipelines(device, make_cache(), infos.size(), infos.data(), nullptr,
                                 pipelines.data()));
  EXPECT_EQ(total_of(pipelines), 24 * 255 + 8 * 9);
  for (VkPipeline pipeline : pipelines) vkDestroyPipeline(device, pipeline, nullptr);
}

TEST_F(Pipelines, RunFromASavedAndMergedCache) {
  VkPipelineCache first = make_cache();
  make_pipeline(adding(5), first);
  VkPipelineCache loaded = make_cache(data_of(first));
  VkPipelineCache merged = make_cache();
  check(vkMergePipelineCaches(device, merged, 1, &loaded));
  EXPECT_FALSE(holds(merged, 6));

  VkPipelineCreationFeedback whole{};
  VkPipelineCreationFeedback stage{};
  const VkPipelineCreationFeedbackCreateInfo feedback{
      VK_STRUCTURE_TYPE_PIPELINE_CREATION_FEEDBACK_CREATE_INFO, nullptr, &whole, 1, &stage};
  VkComputePipelineCreateInfo again = adding(5);
  again.pNext = &feedback;
  VkPipeline pipeline = make_pipeline(again, merged);
  EXPECT_EQ(whole.flags, VK_PIPELINE_CREATION_FEEDBACK_VALID_BIT |
                             VK_PIPELINE_CREATION_FEEDBACK_APPLICATION_PIPELINE_CACHE_HIT_BIT);
  EXPECT_EQ(total_of({&pipeline, 1}), 24 * 5 + 9);
}

TEST_F(Pipelines, IgnoreADamagedOrTruncatedCache) {
  VkPipelineCache cache = make_cache();
  make_pipeline(adding(5), cache);
  const Bytes good = data_of(cache);
  ASSERT_TRUE(holds(make_cache(good), 5));
  for (size_t at = 0; at < good.size(); at += 7) {
    Bytes damaged = good;
    damaged[at] ^= 0x40;
    EXPECT_FALSE(holds(make_cache(damaged), 5)) << at;
    EXPECT_FALSE(holds(make_cache({good.begin(), good.begin() + at}), 5)) << at;
  }

  Bytes part(good.size() - 1);
  size_t size = part.size();
  EXPECT_EQ(vkGetPipelineCacheData(device, cache, &size, part.data()), VK_INCOMPLETE);
  EXPECT_EQ(size, sizeof(VkPipelineCacheHeaderVersionOne));
}

TEST_F(Pipelines, ShowTheirStatisticsAndText) {
  info.flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR |
               VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR;
  const VkPipelineExecutableInfoKHR executable{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR,
                                               nullptr, make_pipeline(info)};
  VkPipelineExecutableStatisticKHR statistic{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR};
  uint32_t count = 1;
  EXPECT_EQ(DEVICE_FUNCTION(vkGetPipelineExecutableStatisticsKHR)(device, &executable, &count,
                                                                  &statistic),
            VK_INCOMPLETE);
  EXPECT_STREQ(statistic.name, "Instruction Count");
  EXPECT_GT(statistic.value.u64, 2);

  const auto get_text = DEVICE_FUNCTION(vkGetPipelineExecutableInternalRepresentationsKHR);
  constexpr auto kType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INTERNAL_REPRESENTATION_KHR;
  VkPipelineExecutableInternalRepresentationKHR texts[] = {{kType}, {kType}};
  count = 2;
  check(get_text(device, &executable, &count, texts));
  std::string start(5, '?');
  std::string assembly(texts[1].dataSize, '?');
  texts[0].pData = start.data();
  texts[0].dataSize = start.size();
  texts[1].pData = assembly.data();
  EXPECT_EQ(get_text(device, &executable, &count, texts), VK_INCOMPLETE);
  EXPECT_EQ(start.find('\0'), 4);
  EXPECT_THAT(assembly, HasSubstr("send"));
}

TEST_F(Pipelines, RunWithTheSubgroupSizeThatTheyRequire) {
  const TestBuffer out = make_buffer(Words(3));
  bind(layout, make_set(layout, {out}));
  info = pipeline_info(layout, R"(
    #extension GL_KHR_shader_subgroup_arithmetic : require
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Output { uint sizes[]; };
    void main() { sizes[gl_SubgroupSize / 16] = subgroupAdd(1); })");
  for (const uint32_t size : {8, 16, 32}) {
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo required{
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, nullptr, size};
    VkComputePipelineCreateInfo sized = info;
    sized.stage.pNext = &required;
    bind(make_pipeline(sized));
    vkCmdDispatch(commands, 1, 1, 1);
  }
  run();
  EXPECT_THAT(out.words(), ElementsAre(8, 16, 32));
}

class Refusals : public Pipelines {
 protected:
  Refusals() { validate = false; }

  /// What the driver prints as it refuses `bad`, while it still makes a good pipeline beside it.
  std::string message_for(const VkComputePipelineCreateInfo& bad) {
    const VkComputePipelineCreateInfo infos[] = {bad, info};
    VkPipeline pipelines[2];
    testing::internal::CaptureStderr();
    const VkResult result = vkCreateComputePipelines(device, nullptr, 2, infos, nullptr, pipelines);
    std::string message = testing::internal::GetCapturedStderr();
    EXPECT_EQ(result, VK_ERROR_UNKNOWN);
    EXPECT_EQ(pipelines[0], VK_NULL_HANDLE);
    EXPECT_NE(pipelines[1], VK_NULL_HANDLE);
    EXPECT_EQ(std::ranges::count(message, '\n'), 1) << message;
    vkDestroyPipeline(device, pipelines[1], nullptr);
    return message;
  }
};

TEST_F(Refusals, OfShadersNameTheirCauseOnce) {
  VkComputePipelineCreateInfo bad = info;
  bad.stage.pName = "absent";
  EXPECT_THAT(message_for(bad), HasSubstr("absent"));
  bad = info;
  bad.stage.module = make_module({1, 2, 3, 4, 5, 6});
  EXPECT_THAT(message_for(bad), HasSubstr("SPIR-V"));
  bad = info;
  bad.layout = make_layout({}).pipeline;
  EXPECT_THAT(message_for(bad), HasSubstr("binding 0 of set 0"));
}

TEST_F(Refusals, OfGraphicsAndOfTooMuchMemoryAreErrors) {
  const VkRenderPassCreateInfo pass_info{VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO};
  VkRenderPass pass = VK_NULL_HANDLE;
  EXPECT_EQ(vkCreateRenderPass(device, &pass_info, nullptr, &pass), VK_ERROR_FEATURE_NOT_PRESENT);
  vkCmdDraw(commands, 3, 1, 0, 0);
  EXPECT_EQ(vkEndCommandBuffer(commands), VK_ERROR_FEATURE_NOT_PRESENT);

  const VkMemoryAllocateInfo huge{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr,
                                  ~VkDeviceSize{0}};
  VkDeviceMemory memory = VK_NULL_HANDLE;
  EXPECT_EQ(vkAllocateMemory(device, &huge, nullptr, &memory), VK_ERROR_OUT_OF_DEVICE_MEMORY);

  const VkPhysicalDeviceFeatures wanted{.geometryShader = VK_TRUE};
  const VkDeviceCreateInfo device_info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                       .pEnabledFeatures = &wanted};
  VkDevice other = VK_NULL_HANDLE;
  EXPECT_EQ(vkCreateDevice(physical, &device_info, nullptr, &other), VK_ERROR_FEATURE_NOT_PRESENT);
}

struct Allowance {
  int allocations_left = 0;
  int live = 0;
};

VkAllocationCallbacks callbacks_for(Allowance& allowance) {
  return {.pUserData = &allowance,
          .pfnAllocation = [](void* user, size_t size, size_t, VkSystemAllocationScope) -> void* {
            Allowance& state = *static_cast<Allowance*>(user);
            if (state.allocations_left-- <= 0) return nullptr;
            ++state.live;
            return std::malloc(size);
          },
          .pfnFree =
              [](void* user, void* memory) {
                --static_cast<Allowance*>(user)->live;
                std::free(memory);
              }};
}

TEST_F(Refusals, OfTheApplicationsAllocatorLeaveNothingBehind) {
  Allowance allowance{.allocations_left = 3};
  const VkAllocationCallbacks callbacks = callbacks_for(allowance);
  const VkCommandPoolCreateInfo pool_info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
  VkCommandPool pool = VK_NULL_HANDLE;
  check(vkCreateCommandPool(device, &pool_info, &callbacks, &pool));
  const VkCommandBufferAllocateInfo three{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                          pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 3};
  VkCommandBuffer buffers[3];
  EXPECT_EQ(vkAllocateCommandBuffers(device, &three, buffers), VK_ERROR_OUT_OF_HOST_MEMORY);
  EXPECT_THAT(buffers, testing::Each(nullptr));
  EXPECT_EQ(allowance.live, 1);

  VkPipeline pipeline = VK_NULL_HANDLE;
  EXPECT_EQ(vkCreateComputePipelines(device, nullptr, 1, &info, &callbacks, &pipeline),
            VK_ERROR_OUT_OF_HOST_MEMORY);
  allowance.allocations_left = 3;
  check(vkAllocateCommandBuffers(device, &three, buffers));
  vkDestroyCommandPool(device, pool, &callbacks);
  EXPECT_EQ(allowance.live, 0);
}

using Objects = DeviceTest;

TEST_F(Objects, KeepPrivateDataForEachSlot) {
  const auto make_slot = [&] {
    return make(DEVICE_FUNCTION(vkCreatePrivateDataSlotEXT),
                DEVICE_FUNCTION(vkDestroyPrivateDataSlotEXT),
                {VK_STRUCTURE_TYPE_PRIVATE_DATA_SLOT_CREATE_INFO});
  };
  const VkPrivateDataSlot slots[] = {make_slot(), make_slot()};
  const auto fence = reinterpret_cast<uint64_t>(make_fence());
  for (const uint64_t value : {5, 6}) {
    check(
        DEVICE_FUNCTION(vkSetPrivateDataEXT)(device, VK_OBJECT_TYPE_FENCE, fence, slots[1], value));
  }
  uint64_t values[] = {9, 9};
  for (const int i : {0, 1}) {
    DEVICE_FUNCTION(vkGetPrivateDataEXT)(device, VK_OBJECT_TYPE_FENCE, fence, slots[i], &values[i]);
  }
  EXPECT_THAT(values, ElementsAre(0, 6));
}

TEST_F(Objects, CountInTheMemoryBudget) {
  const auto usage = [&] {
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 memory{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                             &budget};
    vkGetPhysicalDeviceMemoryProperties2(physical, &memory);
    EXPECT_GT(budget.heapBudget[0], budget.heapUsage[0]);
    EXPECT_LE(budget.heapBudget[0], memory.memoryProperties.memoryHeaps[0].size);
    return budget.heapUsage[0];
  };
  const uint64_t before = usage();
  make_memory({1 << 20, 0, 1});
  EXPECT_EQ(usage(), before + (1 << 20));
}

// The suites whose names start with Host run without the simulator.

TEST(HostDriver, ListsNoDeviceAndPrintsNothingWithoutAGpu) {
  testing::internal::CaptureStderr();
  const VkInstanceCreateInfo info{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
  VkInstance instance = VK_NULL_HANDLE;
  check(vkCreateInstance(&info, nullptr, &instance));
  uint32_t count = 0;
  vkEnumeratePhysicalDevices(instance, &count, nullptr);
  vkDestroyInstance(instance, nullptr);
  const std::string printed = testing::internal::GetCapturedStderr();
  if (access("/dev/dri", F_OK) == 0) GTEST_SKIP() << "this machine has a GPU";
  EXPECT_EQ(count, 0);
  EXPECT_THAT(printed, testing::Not(HasSubstr("genvk:")));
}

}  // namespace
}  // namespace genvk::icd
