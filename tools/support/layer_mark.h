// How a layer tells `genvk exec` that the program loaded it.
#pragma once

namespace genvk::tools {

/// Names a file that exists already. A layer adds a byte to it for each Vulkan instance.
inline constexpr const char* kLayerMarkVariable = "GENVK_LAYER_MARK";

}  // namespace genvk::tools
