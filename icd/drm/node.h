// Finds the render nodes of supported GPUs.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "hardware/gpu.h"

namespace genvk::icd::drm {

struct PciAddress {
  uint32_t domain = 0;
  uint32_t bus = 0;
  uint32_t device = 0;
  uint32_t function = 0;
};

/// The addresses that a GPU's buffer objects compete for. A submission brings nearly all of a
/// device's objects, so together they must fit. Copies share one count.
struct AddressSpace {
  /// What the application's memory must leave free, for batches, states and kernels.
  static constexpr uint64_t kHeadroomBytes = 32 << 20;

  /// Without what the kernel keeps pinned, and without a margin for it to pin more.
  uint64_t usable_bytes = UINT64_MAX;
  uint64_t largest_object_bytes = UINT64_MAX;
  /// On Gen7 it is the global GTT, where the display's frames are pinned too.
  bool is_global = false;
  std::shared_ptr<std::atomic<uint64_t>> used_bytes = std::make_shared<std::atomic<uint64_t>>(0);
};

struct Node {
  std::string path;
  PciAddress pci_address;
  /// The table's row, corrected by what the kernel says of this chip.
  hw::Gpu gpu;
  uint8_t pci_revision = 0;
  /// The kernel's own number for the revision.
  int32_t revision = 0;
  AddressSpace address_space;
  /// How often the kernel checks that the GPU still gets through its queue.
  std::chrono::milliseconds heartbeat{2500};
  /// Where sysfs has the render engine's time limits.
  std::string engine_folder = "/sys/class/drm/card*/engine/rcs0";
};

/// Says why it leaves out a GPU that is ours, and is silent about all others.
std::vector<Node> find_nodes();

}  // namespace genvk::icd::drm
