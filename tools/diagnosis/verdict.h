// The first lines of the self-test's report, which tell a user whether to trust the GPU.
#pragma once

#include <string>
#include <vector>

#include "tools/diagnosis/steps.h"

namespace genvk::tools {

struct Circumstances {
  bool is_simulated = false;
  bool is_our_driver = true;
  bool is_partial = false;  ///< Whether the user chose some of the steps.
  /// What is about to run, if the test is not over. The text stays if that freezes the machine.
  std::string running;
};

std::string verdict(const std::vector<FinishedStep>& finished, const Circumstances& circumstances);

}  // namespace genvk::tools
