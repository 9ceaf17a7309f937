// Builds a script around a "bare" shader, a shader file that is given with no script. The command
// line supplies what a script would: specialization, buffers, push constants and workgroup counts.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "amber/parse/load.h"

namespace genvk::tools {

/// How a shader file is built and specialized, as the command line gives it.
struct ShaderArguments {
  std::string entry_point;
  std::vector<std::string> defines;          ///< "NAME" or "NAME=VALUE".
  std::vector<std::string> specializations;  ///< "ID=VALUE".
  // These two are for OpenCL.
  std::string build_options;
  std::vector<uint32_t> local_size;

  bool operator==(const ShaderArguments&) const = default;
};

/// The options of `genvk run` that describe a bare shader's one dispatch.
struct DispatchArguments {
  /// "WHERE[:TYPE]=DATA". WHERE is a name, BINDING or SET.BINDING, with "[INDEX]" for an element of
  /// an array of descriptors. DATA is numbers between commas, "@FILE", "zeros:N" or "range:N".
  std::vector<std::string> buffers;
  /// Comma-separated numbers, or "@FILE".
  std::string push_constants;
  std::vector<uint32_t> groups;
  // These two are for OpenCL. A value is "WHERE[:TYPE]=DATA", as a buffer is.
  std::vector<std::string> values;
  std::vector<uint32_t> global_size;

  bool operator==(const DispatchArguments&) const = default;
};

/// Loads a script, or wraps a shader file in a script whose pipeline is built and specialized but
/// has nothing bound. A module with several entry points and no "main" gets a pipeline for each,
/// unless one is chosen.
amber::Script load_script_or_shader(const std::string& path, const ShaderArguments& arguments,
                                    const amber::BuildOptions& options);

/// Binds a buffer to each resource of a wrapped shader, and adds one RUN. Returns the names of the
/// buffers that the shader may write.
std::vector<std::string> add_dispatch(amber::Script& script, const DispatchArguments& arguments);

/// Adds the one RUN of a wrapped shader or kernel.
void add_run(amber::Script& script, const std::vector<uint32_t>& groups);

/// Returns the numbers of an option such as --groups. Throws if there are over three, or one is 0.
std::vector<uint32_t> checked_dimensions(const std::string& option, std::vector<uint32_t> numbers);

}  // namespace genvk::tools
