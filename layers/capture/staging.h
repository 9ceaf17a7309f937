// The staging buffer of one capture: host-visible memory that receives a copy of the dispatch's
// buffers and images before it runs, and of those that it may write after it.
#pragma once

#include "layers/capture/plan.h"

namespace genvk::layers {

/// Before or after the dispatch.
enum class Moment { Before, After };

class Staging {
 public:
  /// Throws NotReplayable if the memory cannot be allocated. The link and the plan must outlive it.
  Staging(const Link& below, const Plan& plan, const Dispatch& dispatch);
  ~Staging() { release(); }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  /// Records the copies for one moment into the program's command buffer, between full barriers.
  void record_copies(VkCommandBuffer commands, Moment moment) const;

  /// Returns the copy of plan.sources[source], once the commands have run. For a source that the
  /// shader cannot write, the copy after the dispatch is empty.
  std::span<const uint8_t> contents(size_t source, Moment moment) const;
  /// Returns the workgroup counts. Those of an indirect dispatch are known once the commands have
  /// run.
  std::array<uint32_t, 3> groups() const;

 private:
  void allocate(VkDeviceSize size);
  void release() const;
  void barrier(VkCommandBuffer commands, const VkImageMemoryBarrier* transition = nullptr) const;
  void copy_image(VkCommandBuffer commands, size_t source, VkDeviceSize offset) const;

  const Link& link;
  const Plan& plan_;
  Dispatch dispatch_;
  std::vector<std::array<VkDeviceSize, 2>> offsets_;  ///< Byte offsets, by source and Moment.
  VkBuffer buffer_ = VK_NULL_HANDLE;
  VkDeviceMemory memory_ = VK_NULL_HANDLE;
  void* mapped_ = nullptr;
};

}  // namespace genvk::layers
