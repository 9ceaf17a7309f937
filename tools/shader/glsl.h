#pragma once

#include "tools/shader/build.h"

namespace genvk::tools {

/// Compiles a compute shader with glslang, unoptimized. `#include "x"` is relative to its file.
Spirv compile_glsl(const ShaderSource& source);

/// The same for HLSL. A resource's binding is the number of its register, and its set the space.
Spirv compile_hlsl(const ShaderSource& source);

}  // namespace genvk::tools
