// The machine's GPUs as the kernel lists them, and why our driver cannot use one.
#pragma once

#include <string>
#include <vector>

namespace genvk::hw {
struct Gpu;
}

namespace genvk::tools {

struct SurveyedGpu {
  std::string description;  ///< Its PCI address, its ids, and its name if we know it.
  std::string obstacle;     ///< What is wrong and what to do about it. Empty if nothing is.
};

/// `root` is the folder that holds sys/ and dev/.
std::vector<SurveyedGpu> survey_gpus(const std::string& root = "/");

/// The first of a supported generation that has a render node, with or without permission to open
/// it. Under gensim that is the simulated one. Null if there is none.
const hw::Gpu* first_supported_gpu();

}  // namespace genvk::tools
