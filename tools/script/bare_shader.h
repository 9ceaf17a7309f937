// Wraps a shader in a script, so that trying it needs only a command line.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/script/script.h"

namespace genvk::tools {

/// How a shader file is built and specialized, as the command line gives it.
struct ShaderArguments {
  std::string entry_point;
  std::vector<std::string> defines;          ///< "NAME" or "NAME=VALUE".
  std::vector<std::string> specializations;  ///< "ID=VALUE".
};

struct DispatchArguments {
  /// "WHERE[:TYPE]=DATA". WHERE is a name, BINDING or SET.BINDING, with "[INDEX]" for an element of
  /// an array of descriptors. DATA is numbers between commas, "@FILE", "zeros:N" or "range:N".
  std::vector<std::string> buffers;
  std::string push_constants;  ///< Numbers between commas, or "@FILE".
  std::vector<uint32_t> groups;

  bool operator==(const DispatchArguments&) const = default;
};

/// A shader becomes a script of one pipeline, built and specialized, with nothing bound.
Script load_script_or_shader(const std::string& path, const ShaderArguments& arguments,
                             const BuildOptions& options);

/// Binds a buffer to each of the shader's resources, and adds one dispatch. Returns the names of
/// the buffers that the shader may write.
std::vector<std::string> add_dispatch(Script& script, const DispatchArguments& arguments);

}  // namespace genvk::tools
