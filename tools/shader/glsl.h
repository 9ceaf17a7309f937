#pragma once

#include "tools/shader/build.h"

namespace genvk::tools {

/// Compiles a compute shader with glslang, unoptimized. `#include "x"` is relative to its file.
Spirv compile_glsl(const ShaderSource& source);

}  // namespace genvk::tools
