// genvk selftest
#pragma once

#include <string>

#include "tools/commands/launch.h"

namespace genvk::tools {

struct SelftestArguments {
  Target target;
  std::string report = "genvk-selftest.txt";
  uint32_t timeout_seconds = 60;
};

int selftest_command(const SelftestArguments& arguments);

}  // namespace genvk::tools
