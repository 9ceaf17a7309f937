// Host memory that a command buffer copies a dispatch's buffers and images into.
#pragma once

#include "layers/capture/plan.h"

namespace genvk::layers {

enum class Moment { Before, After };

class Staging {
 public:
  /// Throws NotReplayable if there is no memory for it.
  Staging(const Link& below, const Plan& plan, const Dispatch& dispatch);
  ~Staging() { release(); }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  /// Before, copies everything. After, only what the shader may write.
  void record_copies(VkCommandBuffer commands, Moment moment) const;

  /// Once the commands have run. Empty after the dispatch for what is not written.
  std::span<const uint8_t> contents(size_t source, Moment moment) const;
  std::array<uint32_t, 3> groups() const;

 private:
  void allocate(VkDeviceSize size);
  void release() const;
  void barrier(VkCommandBuffer commands, const VkImageMemoryBarrier* transition = nullptr) const;
  void copy_image(VkCommandBuffer commands, size_t source, VkDeviceSize offset) const;

  const Link& link;
  const Plan& plan_;
  Dispatch dispatch_;
  std::vector<std::array<VkDeviceSize, 2>> offsets_;  ///< By source and moment.
  VkBuffer buffer_ = VK_NULL_HANDLE;
  VkDeviceMemory memory_ = VK_NULL_HANDLE;
  void* mapped_ = nullptr;
};

}  // namespace genvk::layers
