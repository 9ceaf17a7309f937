// Maps Vulkan's formats to the hardware's.
#pragma once

#include <vulkan/vulkan_core.h>

#include <array>

#include "hardware/image/format.h"

namespace genvk::icd {

using ChannelOrder = std::array<uint8_t, 4>;
inline constexpr ChannelOrder kSameOrder{0, 1, 2, 3};

struct FormatMapping {
  VkFormat vulkan;
  hw::Format hardware;
  /// The hardware's channels that hold Vulkan's red, green, blue and alpha.
  ChannelOrder order = kSameOrder;

  const hw::FormatInfo& info() const { return hw::info(hardware); }
};

/// Throws if the format has no counterpart in this generation.
const FormatMapping& map_format(VkFormat format, hw::Gen gen);

}  // namespace genvk::icd
