// `genvk run`: runs scripts and bare shaders on a Vulkan or an OpenCL driver, and checks
// their expectations.
#pragma once

#include <string>
#include <vector>

#include "tools/bare_shader/bare_shader.h"
#include "tools/host/launch.h"

namespace genvk::tools {

struct RunArguments {
  Target target;
  uint32_t device = 0;  ///< An index among the driver's physical devices.
  std::vector<std::string> files;
  amber::BuildOptions build;
  ShaderArguments shader;
  DispatchArguments dispatch;
  std::vector<std::string> requirements;
  std::vector<std::string> tolerances;
  uint32_t subgroup_size = 0;
  bool optimal_tiling = false;
  double timeout_seconds = 600;
  std::vector<std::string> printed;  ///< The names of the buffers to print.
  std::vector<std::string> saved;    ///< Each is "BUFFER=FILE".
  std::string spirv_folder;          ///< If set, modules are saved here and nothing runs.
};

/// Returns the exit status.
int run_command(const RunArguments& arguments);

}  // namespace genvk::tools
