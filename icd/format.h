// Vulkan's formats, and what each is good for.
#pragma once

#include <vulkan/vulkan_core.h>

#include "hardware/image/format.h"

namespace genvk::icd {

struct FormatMapping {
  VkFormat vulkan;
  hw::Format hardware;
  /// The hardware's red channel holds Vulkan's blue, and the other way round.
  bool swaps_red_and_blue = false;

  const hw::FormatInfo& info() const { return hw::info(hardware); }
};

/// Throws if the format has no counterpart in the hardware.
const FormatMapping& map_format(VkFormat format);

}  // namespace genvk::icd
