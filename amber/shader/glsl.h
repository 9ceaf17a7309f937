// Compiles GLSL and HLSL compute shaders with glslang. An error is an InputError with its line.
#pragma once

#include "amber/shader/build.h"

namespace genvk::amber {

/// Compiles GLSL without optimization. `#include "x"` is relative to the including file.
Spirv compile_glsl(const ShaderSource& source);

/// Compiles and legalizes HLSL. A resource's register number is its binding, and its space its set.
Spirv compile_hlsl(const ShaderSource& source);

}  // namespace genvk::amber
