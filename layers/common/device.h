// What both layers follow of a device: its kernels' names, its command buffers' lives, and which
// submissions the program has seen finish. A layer therefore never waits where the program does
// not.
#pragma once

#include <array>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "layers/common/next.h"

namespace genvk::layers {

struct Hook;

/// A compute pipeline. Layers derive what more they keep of one.
struct Kernel {
  virtual ~Kernel() = default;

  /// The pipeline's debug name, or its module's, or its entry point unless that is "main", or else
  /// "pipeline_N".
  std::string name;
};

/// A command buffer, from one vkBeginCommandBuffer to the next.
struct Recording {
  virtual ~Recording() = default;

  VkCommandBuffer handle = VK_NULL_HANDLE;
  std::shared_ptr<Kernel> kernel;  ///< The bound one.
  std::vector<VkCommandBuffer> secondaries;
};

struct Dispatch {
  std::array<uint32_t, 3> groups{};
  std::array<uint32_t, 3> base{};
  VkBuffer indirect_buffer = VK_NULL_HANDLE;
  VkDeviceSize indirect_offset = 0;
};

class Device {
 public:
  explicit Device(const Link& below) : link(below) {}
  virtual ~Device() = default;

  static std::span<const Hook> hooks();
  /// Lets go of everything, just before the device is destroyed.
  virtual void close();

  const Link link;

 protected:
  // `mutex_` is held in all of these.
  virtual std::shared_ptr<Kernel> make_kernel(const VkComputePipelineCreateInfo& info,
                                              VkPipeline pipeline, double seconds) = 0;
  virtual void on_module_destroyed(VkShaderModule /*module*/) {}
  virtual std::unique_ptr<Recording> make_recording() = 0;
  virtual void before_dispatch(Recording& recording, const Dispatch& dispatch) = 0;
  virtual void after_dispatch(Recording& recording) = 0;
  virtual void on_submitted(Recording& /*recording*/) {}
  /// One submission of the recording has run.
  virtual void on_finished(Recording& recording) = 0;
  virtual void on_discarded(Recording& recording) = 0;

  /// Needs `mutex_`, and a command buffer that has begun.
  Recording& recording_of(VkCommandBuffer commands) {
    return *command_buffers_.at(commands).recording;
  }

  std::mutex mutex_;
  /// Added to the flags of every compute pipeline.
  VkPipelineCreateFlags pipeline_flags_ = 0;

 private:
  struct CommandBuffer {
    VkCommandPool pool = VK_NULL_HANDLE;
    std::unique_ptr<Recording> recording;
  };

  struct Submission {
    VkQueue queue = VK_NULL_HANDLE;
    std::vector<Recording*> recordings;
    VkFence fence = VK_NULL_HANDLE;
    std::vector<std::pair<VkSemaphore, uint64_t>> signals;
  };

  // device.cpp
  VkResult set_object_name(VkDevice device, const VkDebugUtilsObjectNameInfoEXT* info);
  void destroy_module(VkDevice device, VkShaderModule module,
                      const VkAllocationCallbacks* allocator);
  VkResult create_pipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                            const VkComputePipelineCreateInfo* infos,
                            const VkAllocationCallbacks* allocator, VkPipeline* pipelines);
  void destroy_pipeline(VkDevice device, VkPipeline pipeline,
                        const VkAllocationCallbacks* allocator);
  VkResult allocate_command_buffers(VkDevice device, const VkCommandBufferAllocateInfo* info,
                                    VkCommandBuffer* commands);
  void free_command_buffers(VkDevice device, VkCommandPool pool, uint32_t count,
                            const VkCommandBuffer* commands);
  void destroy_command_pool(VkDevice device, VkCommandPool pool,
                            const VkAllocationCallbacks* allocator);
  VkResult begin_command_buffer(VkCommandBuffer commands, const VkCommandBufferBeginInfo* info);
  void bind_pipeline(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipeline pipeline);
  void execute_commands(VkCommandBuffer commands, uint32_t count,
                        const VkCommandBuffer* secondaries);
  void dispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z);
  void dispatch_base(VkCommandBuffer commands, uint32_t base_x, uint32_t base_y, uint32_t base_z,
                     uint32_t x, uint32_t y, uint32_t z);
  void dispatch_indirect(VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset);
  template <typename Record>
  void surround(VkCommandBuffer commands, const Dispatch& dispatch, const Record& record);
  std::string name_for(const VkPipelineShaderStageCreateInfo& stage) const;
  void discard(CommandBuffer& command_buffer);

  // submissions.cpp
  static std::vector<Hook> submission_hooks();
  VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo* infos, VkFence fence);
  VkResult submit2(VkQueue queue, uint32_t count, const VkSubmitInfo2* infos, VkFence fence);
  VkResult wait_for_fences(VkDevice device, uint32_t count, const VkFence* fences, VkBool32 all,
                           uint64_t timeout);
  VkResult get_fence_status(VkDevice device, VkFence fence);
  VkResult wait_semaphores(VkDevice device, const VkSemaphoreWaitInfo* info, uint64_t timeout);
  VkResult get_semaphore_value(VkDevice device, VkSemaphore semaphore, uint64_t* value);
  VkResult wait_for_queue(VkQueue queue);
  VkResult wait_for_device(VkDevice device);
  void add_to(Submission& submission, VkCommandBuffer commands);
  template <typename Submit>
  VkResult track(std::list<Submission> batches, VkQueue queue, VkFence fence, const Submit& submit);
  /// Finishes each submission that `is_done` picks, and those before it on its queue.
  template <typename Predicate>
  void finish_where(const Predicate& is_done);
  void finish_submissions_of(Recording& recording);

  std::unordered_map<VkShaderModule, std::string> module_names_;
  std::unordered_map<VkPipeline, std::shared_ptr<Kernel>> kernels_;
  std::unordered_map<VkCommandBuffer, CommandBuffer> command_buffers_;
  std::list<Submission> submissions_;

  GENVK_NEXT(vkSetDebugUtilsObjectNameEXT);
  GENVK_NEXT(vkCreateComputePipelines);
  GENVK_NEXT(vkDestroyPipeline);
  GENVK_NEXT(vkDestroyShaderModule);
  GENVK_NEXT(vkAllocateCommandBuffers);
  GENVK_NEXT(vkFreeCommandBuffers);
  GENVK_NEXT(vkDestroyCommandPool);
  GENVK_NEXT(vkBeginCommandBuffer);
  GENVK_NEXT(vkCmdBindPipeline);
  GENVK_NEXT(vkCmdExecuteCommands);
  GENVK_NEXT(vkCmdDispatch);
  GENVK_NEXT(vkCmdDispatchBase);
  GENVK_NEXT(vkCmdDispatchIndirect);
  GENVK_NEXT(vkQueueSubmit);
  GENVK_NEXT(vkQueueSubmit2);
  GENVK_NEXT(vkWaitForFences);
  GENVK_NEXT(vkGetFenceStatus);
  GENVK_NEXT(vkWaitSemaphores);
  GENVK_NEXT(vkGetSemaphoreCounterValue);
  GENVK_NEXT(vkQueueWaitIdle);
  GENVK_NEXT(vkDeviceWaitIdle);
};

}  // namespace genvk::layers
