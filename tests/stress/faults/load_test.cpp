// The driver under many threads, and over a long life.
#include <mutex>
#include <thread>

#include "tests/stress/faults/process.h"
#include "tests/system/icd/harness/device_test.h"

namespace genvk::faults {
namespace {

using icd::check;
using testing::ElementsAre;

constexpr char kAddConstant[] = R"(
  layout(constant_id = 0) const uint amount = 1;
  layout(binding = 0) buffer B { uint sum; };
  void main() { sum += amount; })";

class Threads : public icd::DeviceTest {
 protected:
  // The layer's locks would hide races.
  Threads() { validate = false; }

  /// What one thread has to itself.
  struct Worker {
    icd::TestBuffer sum;
    VkDescriptorSet set;
    VkCommandBuffer commands;
    VkFence fence;
  };

  void add(const Worker& worker, uint32_t amount) {
    const VkSpecializationMapEntry entry{0, 0, sizeof amount};
    const VkSpecializationInfo constants{1, &entry, sizeof amount, &amount};
    VkComputePipelineCreateInfo info = shader;
    info.stage.pSpecializationInfo = &constants;
    VkPipeline pipeline = VK_NULL_HANDLE;
    check(vkCreateComputePipelines(device, cache, 1, &info, nullptr, &pipeline));
    const VkMemoryAllocateInfo size{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, 4096};
    VkDeviceMemory memory = VK_NULL_HANDLE;
    check(vkAllocateMemory(device, &size, nullptr, &memory));

    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(worker.commands, &begin));
    vkCmdFillBuffer(worker.commands, worker.sum.handle, 4, 4, amount);
    vkCmdBindPipeline(worker.commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(worker.commands, VK_PIPELINE_BIND_POINT_COMPUTE, shader.layout, 0, 1,
                            &worker.set, 0, nullptr);
    vkCmdDispatch(worker.commands, 1, 1, 1);
    check(vkEndCommandBuffer(worker.commands));
    {
      const VkSubmitInfo submission{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                    .commandBufferCount = 1,
                                    .pCommandBuffers = &worker.commands};
      const std::scoped_lock lock(queue_mutex_);
      check(vkQueueSubmit(queue, 1, &submission, worker.fence));
    }
    check(vkWaitForFences(device, 1, &worker.fence, VK_TRUE, UINT64_MAX));
    check(vkResetFences(device, 1, &worker.fence));
    vkFreeMemory(device, memory, nullptr);
    vkDestroyPipeline(device, pipeline, nullptr);
  }

  VkComputePipelineCreateInfo shader{};
  VkPipelineCache cache = VK_NULL_HANDLE;

 private:
  std::mutex queue_mutex_;
};

TEST_F(Threads, EightCreatePipelinesRecordAndSubmitAtOnce) {
  constexpr uint32_t kRounds = 100;
  const icd::TestLayout layout = make_layout({{}});
  shader = pipeline_info(layout, kAddConstant);
  cache = make(vkCreatePipelineCache, vkDestroyPipelineCache,
               {VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO});
  std::vector<Worker> workers(8);
  for (Worker& worker : workers) {
    create_commands();
    const icd::TestBuffer sum = make_buffer({0, 0});
    worker = {sum, make_set(layout, {sum}), commands, make_fence()};
  }
  std::vector<std::jthread> threads;
  threads.reserve(workers.size());
  for (const Worker& worker : workers) {
    threads.emplace_back([&] {
      for (uint32_t amount = 1; amount <= kRounds; ++amount) add(worker, amount);
    });
  }
  threads.clear();
  for (const Worker& worker : workers) {
    EXPECT_THAT(worker.sum.words(), ElementsAre(kRounds * (kRounds + 1) / 2, kRounds));
  }
}

class Soak : public icd::DeviceTest {
 protected:
  Soak() { validate = false; }

  /// The first tenth of the rounds may fill caches. A leak of one allocation a round shows.
  static void expect_flat(int rounds, const std::function<void()>& round) {
    for (int i = 0; i < rounds / 10; ++i) round();
    const size_t heap = heap_bytes();
    const ptrdiff_t descriptors = open_descriptors();
    const ptrdiff_t mapped = mappings();
    for (int i = 0; i < rounds; ++i) round();
    EXPECT_LT(heap_bytes(), heap + size_t{16} * rounds);
    EXPECT_EQ(open_descriptors(), descriptors);
    EXPECT_LE(mappings(), mapped + 8);
  }
};

TEST_F(Soak, AHundredThousandSubmissionsLeaveMemoryAndDescriptorsFlat) {
  const icd::TestBuffer sum = make_buffer({0});
  const icd::TestLayout layout = make_layout({{}});
  VkPipeline pipeline = make_pipeline(pipeline_info(layout, kAddConstant));
  VkDescriptorSet set = make_set(layout, {sum});
  VkFence fence = make_fence();
  expect_flat(25'000, [&] {
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                         VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT};
    check(vkBeginCommandBuffer(commands, &begin));
    bind(pipeline);
    bind(layout, set);
    vkCmdDispatch(commands, 1, 1, 1);
    end();
    for (int i = 0; i < 3; ++i) submit();
    submit(fence);
    check(vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX));
    check(vkResetFences(device, 1, &fence));
  });
  EXPECT_THAT(sum.words(), ElementsAre(110'000));
}

TEST_F(Soak, AThousandDevicesLeaveMemoryAndDescriptorsFlat) {
  clean_up_to(0);
  create_instance();
  const size_t lasting = cleanup_count();
  expect_flat(1000, [&] {
    create_device();
    create_commands();
    const icd::TestBuffer data = make_buffer({0});
    vkCmdFillBuffer(commands, data.handle, 0, 4, 5);
    run();
    EXPECT_THAT(data.words(), ElementsAre(5));
    clean_up_to(lasting);
  });
}

}  // namespace
}  // namespace genvk::faults
