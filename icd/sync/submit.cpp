// The entry points of the queue, of fences and of semaphores. device::Queue does the work.
#include <algorithm>

#include "icd/api/structures.h"
#include "icd/commands/command_buffer.h"

namespace genvk::icd {

/// A VkFence or a VkSemaphore. A fence goes from 0 to 1, and a binary semaphore stays at 0.
class Timeline : public Object, public device::Timeline {
 public:
  explicit Timeline(uint64_t value, bool is_binary = false)
      : device::Timeline(value), is_binary_(is_binary) {}
  bool is_binary() const { return is_binary_; }

 private:
  bool is_binary_;
};

namespace {

constexpr uint64_t kFenceSignaled = 1;

device::Deadline deadline_after(uint64_t nanoseconds) {
  if (nanoseconds == 0) return {};
  const device::Deadline now = std::chrono::steady_clock::now();
  const uint64_t max_wait = std::chrono::nanoseconds(device::Deadline::max() - now).count();
  return now + std::chrono::nanoseconds(std::min(nanoseconds, max_wait));
}

/// A binary semaphore is left out: its signal is always submitted before its wait, so the queue's
/// order already meets the wait.
void add_point(std::vector<device::TimelinePoint>& points, VkSemaphore semaphore,
               const uint64_t* values, uint32_t index) {
  Timeline* timeline = from_handle(semaphore);
  if (!timeline->is_binary()) points.push_back({timeline, values[index]});
}

void add_commands(device::Submission& submission, VkCommandBuffer commands) {
  submission.recordings.push_back(&from_handle(commands)->encoder().recording());
}

void gather(const VkSubmitInfo& info, device::Submission& submission) {
  const auto* found = find_in_chain<VkTimelineSemaphoreSubmitInfo>(info);
  const VkTimelineSemaphoreSubmitInfo values =
      found != nullptr ? *found : VkTimelineSemaphoreSubmitInfo{};
  for (uint32_t i = 0; i < info.waitSemaphoreCount; ++i) {
    add_point(submission.waits, info.pWaitSemaphores[i], values.pWaitSemaphoreValues, i);
  }
  for (VkCommandBuffer commands : std::span(info.pCommandBuffers, info.commandBufferCount)) {
    add_commands(submission, commands);
  }
  for (uint32_t i = 0; i < info.signalSemaphoreCount; ++i) {
    add_point(submission.signals, info.pSignalSemaphores[i], values.pSignalSemaphoreValues, i);
  }
}

void gather(const VkSubmitInfo2& info, device::Submission& submission) {
  for (const auto& wait : std::span(info.pWaitSemaphoreInfos, info.waitSemaphoreInfoCount)) {
    add_point(submission.waits, wait.semaphore, &wait.value, 0);
  }
  for (const auto& commands : std::span(info.pCommandBufferInfos, info.commandBufferInfoCount)) {
    add_commands(submission, commands.commandBuffer);
  }
  for (const auto& signal : std::span(info.pSignalSemaphoreInfos, info.signalSemaphoreInfoCount)) {
    add_point(submission.signals, signal.semaphore, &signal.value, 0);
  }
}

template <typename Info>
VkResult submit(VkQueue queue, std::span<const Info> infos, VkFence fence) {
  // The fence goes with the last submission, or with an empty one.
  for (size_t i = 0; i < std::max<size_t>(infos.size(), 1); ++i) {
    try {
      device::Submission submission;
      if (i < infos.size()) gather(infos[i], submission);
      if (i + 1 >= infos.size() && fence != VK_NULL_HANDLE) {
        submission.signals.push_back({from_handle(fence), kFenceSignaled});
      }
      from_handle(queue)->submit(std::move(submission));
    } catch (...) {
      if (i == 0) throw;
      // Earlier submissions have gone out, and any other result would promise that none had.
      from_handle(queue)->abandon();
      return VK_ERROR_DEVICE_LOST;
    }
  }
  return VK_SUCCESS;
}

VkResult wait(VkDevice device, std::span<const device::TimelinePoint> points, bool all,
              uint64_t timeout) {
  return from_handle(device)->queue().wait(points, all, deadline_after(timeout)) ? VK_SUCCESS
                                                                                 : VK_TIMEOUT;
}

}  // namespace

VkResult api::QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo* infos, VkFence fence) {
  return submit(queue, std::span(infos, count), fence);
}

VkResult api::QueueSubmit2(VkQueue queue, uint32_t count, const VkSubmitInfo2* infos,
                           VkFence fence) {
  return submit(queue, std::span(infos, count), fence);
}

VkResult api::QueueWaitIdle(VkQueue queue) {
  from_handle(queue)->wait_idle();
  return VK_SUCCESS;
}

VkResult api::CreateFence(VkDevice device, const VkFenceCreateInfo* info,
                          const VkAllocationCallbacks* callbacks, VkFence* fence) {
  const bool signaled = (info->flags & VK_FENCE_CREATE_SIGNALED_BIT) != 0;
  return create_object(device, callbacks, fence, signaled ? kFenceSignaled : 0);
}

VkResult api::ResetFences(VkDevice device, uint32_t count, const VkFence* fences) {
  Queue& queue = from_handle(device)->queue();
  for (VkFence fence : std::span(fences, count)) queue.reset(*from_handle(fence));
  return VK_SUCCESS;
}

VkResult api::GetFenceStatus(VkDevice device, VkFence fence) {
  return WaitForFences(device, 1, &fence, VK_TRUE, 0) == VK_SUCCESS ? VK_SUCCESS : VK_NOT_READY;
}

VkResult api::WaitForFences(VkDevice device, uint32_t count, const VkFence* fences, VkBool32 all,
                            uint64_t timeout) {
  std::vector<device::TimelinePoint> points(count);
  for (uint32_t i = 0; i < count; ++i) points[i] = {from_handle(fences[i]), kFenceSignaled};
  return wait(device, points, all != VK_FALSE, timeout);
}

VkResult api::CreateSemaphore(VkDevice device, const VkSemaphoreCreateInfo* info,
                              const VkAllocationCallbacks* callbacks, VkSemaphore* semaphore) {
  const auto* type = find_in_chain<VkSemaphoreTypeCreateInfo>(*info);
  const bool is_binary = type == nullptr || type->semaphoreType == VK_SEMAPHORE_TYPE_BINARY;
  return create_object(device, callbacks, semaphore, is_binary ? 0 : type->initialValue, is_binary);
}

VkResult api::GetSemaphoreCounterValue(VkDevice device, VkSemaphore semaphore, uint64_t* value) {
  *value = from_handle(device)->queue().value_of(*from_handle(semaphore));
  return VK_SUCCESS;
}

VkResult api::SignalSemaphore(VkDevice device, const VkSemaphoreSignalInfo* info) {
  from_handle(device)->queue().signal({from_handle(info->semaphore), info->value});
  return VK_SUCCESS;
}

VkResult api::WaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo* info, uint64_t timeout) {
  std::vector<device::TimelinePoint> points(info->semaphoreCount);
  for (uint32_t i = 0; i < info->semaphoreCount; ++i) {
    points[i] = {from_handle(info->pSemaphores[i]), info->pValues[i]};
  }
  return wait(device, points, (info->flags & VK_SEMAPHORE_WAIT_ANY_BIT) == 0, timeout);
}

}  // namespace genvk::icd
