// Finds the render nodes of supported GPUs.
#pragma once

#include <chrono>
#include <cstdint>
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

struct Node {
  std::string path;
  PciAddress pci_address;
  /// The table's row, corrected by what the kernel says of this chip.
  hw::Gpu gpu;
  uint64_t address_space_bytes = 0;
  /// How often the kernel checks that the GPU still gets through its queue.
  std::chrono::milliseconds heartbeat{2500};
  /// Where sysfs has the render engine's time limits.
  std::string engine_folder = "/sys/class/drm/card*/engine/rcs0";
};

/// Says why it leaves out a GPU that is ours, and is silent about all others.
std::vector<Node> find_nodes();

}  // namespace genvk::icd::drm
