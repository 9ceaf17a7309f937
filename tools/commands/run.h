// genvk run
#pragma once

#include <string>
#include <vector>

#include "tools/commands/launch.h"
#include "tools/script/bare_shader.h"

namespace genvk::tools {

struct RunArguments {
  Target target;
  uint32_t device = 0;
  std::vector<std::string> files;
  BuildOptions build;
  ShaderArguments shader;
  DispatchArguments dispatch;
  std::vector<std::string> requirements;
  std::vector<std::string> tolerances;
  uint32_t subgroup_size = 0;
  bool optimal_tiling = false;
  double timeout_seconds = 600;
  std::vector<std::string> printed;  ///< Names of buffers.
  std::vector<std::string> saved;    ///< "BUFFER=FILE".
  std::string spirv_folder;
};

/// Returns the exit status.
int run_command(const RunArguments& arguments);

}  // namespace genvk::tools
