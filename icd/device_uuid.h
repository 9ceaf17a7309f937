// Programs that find two drivers tell by deviceUUID whether they are for one GPU, so ours must be
// Mesa's. Since 23.1 that is a layout which Intel's drivers have agreed on. Before, it was a
// digest.
#pragma once

#include <array>
#include <cstdint>

#include "icd/drm/node.h"

namespace genvk::icd {

using Uuid = std::array<uint8_t, 16>;

/// The agreed one, unless the system has a Mesa from before 23.1.
Uuid device_uuid_of(const drm::Node& node);

/// The vendor, device, revision and PCI domain as little-endian words, then the rest of the
/// address.
inline Uuid agreed_uuid_of(const drm::Node& node) {
  const auto [domain, bus, device, function] = node.pci_address;
  const auto byte = [](uint32_t value) { return static_cast<uint8_t>(value); };
  return {0x86,
          0x80,
          byte(node.gpu.pci_id),
          byte(node.gpu.pci_id >> 8),
          node.pci_revision,
          0,
          byte(domain),
          byte(domain >> 8),
          byte(bus),
          byte(device),
          byte(function)};
}

}  // namespace genvk::icd
