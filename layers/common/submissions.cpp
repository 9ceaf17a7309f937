// Tracks queue submissions, and retires them when the program learns that they have run.
//
// Pending batches are kept in submission order. A fence, a timeline semaphore's value or a wait for
// idle shows that some batch is complete, and the earlier batches on its queue are then taken to be
// complete too. For example, after submitting A, then B with a fence, then C, a successful wait for
// the fence retires A and B in that order. Each run of a recording is retired exactly once.
#include <algorithm>
#include <set>

#include "layers/common/layer.h"

namespace genvk::layers {

std::span<const Hook> Device::submission_hooks() {
  static const Hook hooks[] = {
      GENVK_HOOK(vkQueueSubmit, &Device::submit),
      GENVK_HOOK(vkQueueSubmit2, &Device::submit2),
      GENVK_HOOK(vkWaitForFences, &Device::wait_for_fences),
      GENVK_HOOK(vkGetFenceStatus, &Device::get_fence_status),
      GENVK_HOOK(vkWaitSemaphores, &Device::wait_semaphores),
      GENVK_HOOK(vkGetSemaphoreCounterValue, &Device::get_semaphore_value),
      GENVK_HOOK(vkQueueWaitIdle, &Device::wait_for_queue),
      GENVK_HOOK(vkDeviceWaitIdle, &Device::wait_for_device),
  };
  return hooks;
}

template <typename Predicate>
void Device::finish_where(const Predicate& is_done) {
  std::list<Submission> done;
  std::set<VkQueue> done_queues;
  // Walk from the newest to the oldest, so that a complete batch marks the earlier ones on its
  // queue.
  for (auto after = submissions_.end(); after != submissions_.begin();) {
    const auto each = std::prev(after);
    if (done_queues.contains(each->queue) || is_done(*each)) {
      done_queues.insert(each->queue);
      done.splice(done.begin(), submissions_, each);
    } else {
      after = each;
    }
  }
  for (const Submission& submission : done) {
    for (Recording* recording : submission.recordings) on_finished(*recording);
  }
}

void Device::finish_submissions_of(Recording& recording) {
  for (Submission& submission : submissions_) {
    for (size_t runs = std::erase(submission.recordings, &recording); runs > 0; --runs) {
      on_finished(recording);
    }
  }
  std::erase_if(submissions_, [](const Submission& each) {
    return each.recordings.empty() && each.signals.empty() && !each.fence;
  });
}

/// Adds a primary command buffer's recording, and those of its secondaries, to a batch.
void Device::add_to(Submission& submission, VkCommandBuffer commands) {
  const std::scoped_lock lock(mutex_);
  Recording& recording = recording_of(commands);
  submission.recordings.push_back(&recording);
  for (VkCommandBuffer secondary : recording.secondaries) {
    submission.recordings.push_back(&recording_of(secondary));
  }
}

/// Calls `submit`, which passes the submission down the chain, and on success records the batches.
template <typename Submit>
VkResult Device::track(std::list<Submission> batches, VkQueue queue, VkFence fence,
                       const Submit& submit) {
  if (fence) batches.push_back({.fence = fence});
  // The lock is held across the submission, so that no other thread can see the fence signalled
  // before the batches are recorded.
  const std::scoped_lock lock(mutex_);
  // A program may submit a fence again only after its earlier submission has completed.
  if (fence) finish_where([&](const Submission& each) { return each.fence == fence; });
  for (Submission& batch : batches) {
    batch.queue = queue;
    for (Recording* recording : batch.recordings) {
      // Read the last run's results now, because the next run overwrites them.
      finish_submissions_of(*recording);
      on_submitted(*recording);
    }
  }
  const VkResult result = submit();
  if (result == VK_SUCCESS) submissions_.splice(submissions_.end(), batches);
  return result;
}

VkResult Device::submit(VkQueue queue, uint32_t count, const VkSubmitInfo* infos, VkFence fence) {
  std::list<Submission> batches;
  for (const VkSubmitInfo& info : std::span(infos, count)) {
    Submission& batch = batches.emplace_back();
    for (VkCommandBuffer commands : std::span(info.pCommandBuffers, info.commandBufferCount)) {
      add_to(batch, commands);
    }
    const auto* timeline = find_in_chain<VkTimelineSemaphoreSubmitInfo>(
        info.pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    const uint32_t values = timeline ? timeline->signalSemaphoreValueCount : 0;
    for (uint32_t i = 0; i < std::min(values, info.signalSemaphoreCount); ++i) {
      batch.signals.emplace_back(info.pSignalSemaphores[i], timeline->pSignalSemaphoreValues[i]);
    }
  }
  return track(std::move(batches), queue, fence,
               [&] { return vkQueueSubmit(queue, count, infos, fence); });
}

VkResult Device::submit2(VkQueue queue, uint32_t count, const VkSubmitInfo2* infos, VkFence fence) {
  std::list<Submission> batches;
  for (const VkSubmitInfo2& info : std::span(infos, count)) {
    Submission& batch = batches.emplace_back();
    for (const auto& each : std::span(info.pCommandBufferInfos, info.commandBufferInfoCount)) {
      add_to(batch, each.commandBuffer);
    }
    for (const auto& each : std::span(info.pSignalSemaphoreInfos, info.signalSemaphoreInfoCount)) {
      batch.signals.emplace_back(each.semaphore, each.value);
    }
  }
  return track(std::move(batches), queue, fence,
               [&] { return vkQueueSubmit2(queue, count, infos, fence); });
}

VkResult Device::wait_for_fences(VkDevice device, uint32_t count, const VkFence* fences,
                                 VkBool32 all, uint64_t timeout) {
  const VkResult result = vkWaitForFences(device, count, fences, all, timeout);
  if (result != VK_SUCCESS) return result;
  for (VkFence fence : std::span(fences, count)) get_fence_status(device, fence);
  return VK_SUCCESS;
}

VkResult Device::get_fence_status(VkDevice device, VkFence fence) {
  const VkResult result = vkGetFenceStatus(device, fence);
  if (result != VK_SUCCESS) return result;
  const std::scoped_lock lock(mutex_);
  finish_where([&](const Submission& each) { return each.fence == fence; });
  return VK_SUCCESS;
}

VkResult Device::wait_semaphores(VkDevice device, const VkSemaphoreWaitInfo* info,
                                 uint64_t timeout) {
  const VkResult result = vkWaitSemaphores(device, info, timeout);
  if (result != VK_SUCCESS) return result;
  for (VkSemaphore semaphore : std::span(info->pSemaphores, info->semaphoreCount)) {
    uint64_t value = 0;
    get_semaphore_value(device, semaphore, &value);
  }
  return VK_SUCCESS;
}

VkResult Device::get_semaphore_value(VkDevice device, VkSemaphore semaphore, uint64_t* value) {
  const VkResult result = vkGetSemaphoreCounterValue(device, semaphore, value);
  if (result != VK_SUCCESS) return result;
  const std::scoped_lock lock(mutex_);
  finish_where([&](const Submission& each) {
    return std::ranges::any_of(each.signals, [&](const auto& signal) {
      return signal.first == semaphore && signal.second <= *value;
    });
  });
  return VK_SUCCESS;
}

VkResult Device::wait_for_queue(VkQueue queue) {
  const VkResult result = vkQueueWaitIdle(queue);
  const std::scoped_lock lock(mutex_);
  finish_where([&](const Submission& each) { return result == VK_SUCCESS && each.queue == queue; });
  return result;
}

VkResult Device::wait_for_device(VkDevice device) {
  const VkResult result = vkDeviceWaitIdle(device);
  const std::scoped_lock lock(mutex_);
  finish_where([&](const Submission&) { return result == VK_SUCCESS; });
  return result;
}

}  // namespace genvk::layers
