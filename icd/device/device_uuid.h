// The deviceUUID. A program that finds two drivers tells by this whether they drive the same GPU,
// so ours must equal Mesa's. Since Mesa 23.1 it has a layout that Intel's drivers have agreed on.
// Before that, it was a SHA-1 digest.
#pragma once

#include <array>
#include <cstdint>

#include "device/drm/node.h"

namespace genvk::icd {

using Uuid = std::array<uint8_t, 16>;

/// The agreed UUID, or the digest if the system has a Mesa from before 23.1.
Uuid device_uuid_of(const device::Node& node);

/// The vendor, device, revision and PCI domain as little-endian 16-bit words, and then the PCI bus,
/// device and function as bytes.
inline Uuid agreed_uuid_of(const device::Node& node) {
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
