// `genvk exec`: runs another program on the driver, optionally under the profile and capture
// layers.
#pragma once

#include <string>
#include <vector>

#include "tools/host/launch.h"

namespace genvk::tools {

struct ExecArguments {
  Target target;
  std::string profile_file;
  std::string capture_folder;
  std::string capture_dispatches;  ///< "5", "5-9" or "5-".
  std::string capture_kernel;      ///< A shell pattern.
  bool capture_once = false;
  uint32_t capture_limit_mib = 0;  ///< 0 leaves the layer's default.
  std::vector<std::string> command;
};

/// Without a layer, replaces this process with the command. With one, runs the command as a child,
/// checks afterwards that the layer did its work, and returns the exit status.
int exec_command(const ExecArguments& arguments);

}  // namespace genvk::tools
