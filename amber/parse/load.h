// Loads an AmberScript file in two steps: parse the text, then build the shaders. This is the
// header of amber/parse that other code includes.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "amber/model/script.h"

namespace genvk::amber {

/// The size limit of all of a script's buffers together.
inline constexpr size_t kMaxScriptBufferBytes = size_t{4} << 30;

/// Parses a script and reads the files that it names, but builds no shader. `path` is used in
/// messages, and relative file names are resolved against it. Throws an InputError.
Script parse_script(const std::string& path, std::string_view text,
                    size_t max_buffer_bytes = kMaxScriptBufferBytes);

struct BuildOptions {
  std::string target_env;          ///< The environment for shaders that name none.
  bool validate = true;            ///< Whether to run spirv-val on each module.
  bool with_line_numbers = false;  ///< Whether GLSL and HLSL modules get OpLine.
};

/// Builds each pipeline's module, and checks its bindings against it. Throws an InputError.
void build_shaders(Script& script, const BuildOptions& options = {});

/// Completes an OpenCL pipeline whose module, if it has one, is built. OpenCL C has no
/// specialization constants, so ids 0, 1 and 2 give its local size, as they do after clspv.
void prepare_kernel(Pipeline& pipeline, const Location& where);

/// Reads, parses and builds a script.
Script load_script(const std::string& path, const BuildOptions& options = {});

}  // namespace genvk::amber
