// `genvk selftest`: runs the installed test scripts on a GPU, and writes a report to attach to a
// bug.
#pragma once

#include <string>

#include "tools/host/launch.h"

namespace genvk::tools {

struct SelftestArguments {
  Target target;
  std::string report = "genvk-selftest.txt";
  uint32_t timeout_seconds = 60;  ///< A step that takes longer counts as a hang.
};

int selftest_command(const SelftestArguments& arguments);

}  // namespace genvk::tools
