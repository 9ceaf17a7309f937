// The memory that an application may allocate, and how much of it is taken. The driver enforces the
// size, because the kernel accepts any, and finds the pages only when a submission needs them.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "device/base/error.h"
#include "device/drm/node.h"

namespace genvk::device {

/// Safe to use from many threads.
class Heap {
 public:
  /// Holds a part of the heap. Throws Failure::OutOfDeviceMemory if that much is not free.
  class Reservation {
   public:
    Reservation(Heap& heap, uint64_t bytes) : heap_(heap), bytes_(bytes) {
      if (bytes > heap.bytes_) throw Error(Failure::OutOfDeviceMemory);
      if ((heap.used_bytes_ += bytes) <= heap.bytes_) return;
      heap.used_bytes_ -= bytes;
      throw Error(Failure::OutOfDeviceMemory);
    }
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation() { heap_.used_bytes_ -= bytes_; }

   private:
    Heap& heap_;
    uint64_t bytes_;
  };

  /// The GPU's memory is the system's, and we leave a quarter of it to the rest of the machine. Of
  /// the address space, we keep back the headroom that must stay free, and as much again for the
  /// driver's own objects.
  explicit Heap(const AddressSpace& space)
      : bytes_(std::min<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4 * 3,
                                  space.usable_bytes - 2 * AddressSpace::kHeadroomBytes)) {}

  uint64_t bytes() const { return bytes_; }
  uint64_t used_bytes() const { return used_bytes_; }

 private:
  uint64_t bytes_;
  std::atomic<uint64_t> used_bytes_ = 0;
};

}  // namespace genvk::device
