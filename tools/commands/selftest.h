// `genvk selftest`: runs the installed test scripts on a GPU, looks into what fails, and writes a
// report to attach to a bug.
#pragma once

#include <string>
#include <vector>

#include "tools/host/launch.h"

namespace genvk::tools {

struct SelftestArguments {
  Target target;
  std::string report = "genvk-selftest.txt";
  std::vector<std::string> only;  ///< Patterns for the steps to run. Empty for all.
  uint32_t timeout_seconds = 60;  ///< A step that takes longer counts as a hang.
  uint32_t rerun_seconds = 120;   ///< For the reruns of all failed steps together.
  bool keep_going = false;        ///< Whether to go on using the GPU after it has hung.
};

int selftest_command(const SelftestArguments& arguments);

}  // namespace genvk::tools
