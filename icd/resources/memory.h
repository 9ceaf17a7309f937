// VkDeviceMemory, which is one buffer object, and VkBuffer, which is a range of one.
#pragma once

#include <atomic>

#include "device/drm/bo.h"
#include "icd/api/object.h"

namespace genvk::icd {

class DeviceMemory : public Object {
 public:
  DeviceMemory(Device& device, const VkMemoryAllocateInfo& info);

  device::Address address(VkDeviceSize offset) const { return {&bo_, offset}; }
  std::byte* map() const { return bo_.map(); }

 private:
  /// Counts an allocation against the heap's size, for as long as the memory lives.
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
  device::Bo bo_;
};

class Buffer : public Object {
 public:
  explicit Buffer(VkDeviceSize size) : size_(size) {}

  void bind(device::Address address) { address_ = address; }
  VkDeviceSize size() const { return size_; }
  device::Address address(VkDeviceSize offset) const { return address_ + offset; }
  /// Returns `range`, with VK_WHOLE_SIZE resolved.
  VkDeviceSize range(VkDeviceSize offset, VkDeviceSize range) const {
    return range == VK_WHOLE_SIZE ? size_ - offset : range;
  }

 private:
  VkDeviceSize size_;
  device::Address address_;
};

/// Answers any of the vkGet*MemoryRequirements2 calls.
void write_requirements(const VkMemoryRequirements& requirements, VkMemoryRequirements2& out);

}  // namespace genvk::icd
