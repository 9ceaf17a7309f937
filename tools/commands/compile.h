// `genvk compile`: compiles shaders with no GPU or driver, and reports on the kernels.
#pragma once

#include <string>
#include <vector>

#include "tools/bare_shader/bare_shader.h"

namespace genvk::tools {

struct CompileArguments {
  std::vector<std::string> files;
  std::string gpu;  ///< Empty for the baseline's GPU, or the machine's, or Skylake.
  amber::BuildOptions build;
  ShaderArguments shader;
  uint32_t subgroup_size = 0;  ///< The size to require, or 0.
  std::string emit;            ///< "ir", "asm", "bin", or empty for the summary alone.
  std::string after_pass;      ///< The pass after which to print the program, or empty.
  bool json = false;
  std::string output;    ///< Empty for standard output.
  std::string baseline;  ///< The JSON table that --compare names, or empty.
};

/// Returns the exit status.
int compile_command(const CompileArguments& arguments);

}  // namespace genvk::tools
