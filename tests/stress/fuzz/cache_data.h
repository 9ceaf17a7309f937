#pragma once

#include <vector>

#include "icd/pipelines/pipeline_cache.h"

namespace genvk::fuzz {

inline constexpr VkPhysicalDeviceProperties kDevice{.vendorID = 0x8086, .deviceID = 0x1916};

inline std::vector<std::byte> data_of(const icd::PipelineCache& cache) {
  size_t size = 0;
  cache.save(&size, nullptr);
  std::vector<std::byte> data(size);
  cache.save(&size, data.data());
  return data;
}

}  // namespace genvk::fuzz
