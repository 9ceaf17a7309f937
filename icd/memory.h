// Device memory, and the buffers that are bound to it.
#pragma once

#include <atomic>

#include "icd/drm/bo.h"
#include "icd/object.h"

namespace genvk::icd {

class DeviceMemory : public Object {
 public:
  DeviceMemory(Device& device, const VkMemoryAllocateInfo& info);

  drm::Address address(VkDeviceSize offset) const { return {&bo_, offset}; }
  std::byte* map() const { return bo_.map(); }

 private:
  /// A share of the heap, held for as long as the memory lives.
  class Reservation {
   public:
    Reservation(PhysicalDevice& device, uint64_t bytes);
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation() { usage_ -= bytes_; }

   private:
    std::atomic<uint64_t>& usage_;
    uint64_t bytes_;
  };

  Reservation reservation_;
  drm::Bo bo_;
};

class Buffer : public Object {
 public:
  explicit Buffer(VkDeviceSize size) : size_(size) {}

  void bind(drm::Address address) { address_ = address; }
  VkDeviceSize size() const { return size_; }
  drm::Address address(VkDeviceSize offset) const { return address_ + offset; }
  /// `range`, with VK_WHOLE_SIZE resolved.
  VkDeviceSize range(VkDeviceSize offset, VkDeviceSize range) const {
    return range == VK_WHOLE_SIZE ? size_ - offset : range;
  }

 private:
  VkDeviceSize size_;
  drm::Address address_;
};

/// Answers any of the vkGet*MemoryRequirements2 calls.
void write_requirements(const VkMemoryRequirements& requirements, VkMemoryRequirements2& out);

}  // namespace genvk::icd
