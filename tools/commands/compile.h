// genvk compile
#pragma once

#include <string>
#include <vector>

#include "tools/script/bare_shader.h"

namespace genvk::tools {

struct CompileArguments {
  std::vector<std::string> files;
  std::string gpu;  ///< Empty for the machine's own, or for Skylake if it has none.
  BuildOptions build;
  ShaderArguments shader;
  uint32_t subgroup_size = 0;
  std::string emit;  ///< "ir", "asm", "bin", or empty for the summary alone.
  std::string after_pass;
  bool json = false;
  std::string output;
  std::string baseline;
};

int compile_command(const CompileArguments& arguments);

}  // namespace genvk::tools
