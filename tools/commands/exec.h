// genvk exec
#pragma once

#include <string>
#include <vector>

#include "tools/commands/launch.h"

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

/// Becomes the command, unless it must stay to report on a layer. Then returns the exit status.
int exec_command(const ExecArguments& arguments);

}  // namespace genvk::tools
