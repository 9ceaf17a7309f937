// Lists the machine's GPUs from sysfs, and diagnoses why genvk cannot use one.
#pragma once

#include <string>
#include <vector>
#include "hardware/gpu.h"

namespace genvk::tools {

struct SurveyedGpu {
  /// The GPU's PCI address, its vendor and device ids, and its name if genvk knows it.
  std::string description;
  /// What keeps genvk from using the GPU, and what to do about that. Empty if nothing does.
  std::string problem;
};

/// Returns every PCI display controller. `root` is the folder that holds sys/ and dev/.
std::vector<SurveyedGpu> survey_gpus(const std::string& root = "/");

/// Returns the first supported GPU that has a render node, whether or not the user may open the
/// node. Under gensim, that is the simulated GPU. Returns null if there is none.
const hw::Gpu* first_supported_gpu();

}  // namespace genvk::tools
