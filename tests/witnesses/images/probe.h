// Fills an image with noise, and evaluates a GLSL expression of it in many invocations.
#pragma once

#include <vulkan/vulkan.h>

#include <array>
#include <string>
#include <vector>

#include "tools/client/device.h"

namespace genvk::tools {

struct Probe {
  VkImageViewType type = VK_IMAGE_VIEW_TYPE_2D;
  VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;
  /// The GLSL type of `t`. A storage image's starts with its layout qualifier.
  std::string declaration = "sampler2D";
  /// A four-component value. See `kShader` for what it can use.
  std::string expression;
  VkSamplerCreateInfo sampler{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, .maxLod = 16};
  VkComponentMapping swizzle{};
  uint32_t first_level = 0;
  uint32_t first_layer = 0;

  bool is_storage() const { return declaration.starts_with("layout"); }
};

bool supports(const Device& device, const Probe& probe);

/// Four floats for each invocation.
std::vector<float> run_probe(Device& device, const Probe& probe);

}  // namespace genvk::tools
