// Turns shader source into SPIR-V. Every error is an InputError that names the file and the line.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tools/support/errors.h"

namespace genvk::tools {

using Spirv = std::vector<uint32_t>;

enum class ShaderFormat { Glsl, Hlsl, Assembly, Hex, Binary };

/// Source text that a script holds under a path of its own.
struct VirtualFile {
  std::string name;
  std::string text;
  Location start;
};

struct ShaderSource {
  ShaderFormat format = ShaderFormat::Glsl;
  std::string text;
  Location start;          ///< Where the text's first line is.
  std::string target_env;  ///< Such as "spv1.3" or "vulkan1.1". Empty for "spv1.0".

  // The rest is for GLSL and HLSL.
  std::vector<std::string> defines;  ///< "NAME" or "NAME=VALUE".
  bool with_line_numbers = false;    ///< Emit OpLine.
  std::string entry_point;           ///< HLSL's function. Empty for "main", or for its one kernel.
  bool half_has_16_bits = false;     ///< Otherwise HLSL's `half` is a float.
  /// `#include` looks among these first, from `virtual_path` if the text is one of them.
  std::shared_ptr<const std::vector<VirtualFile>> virtual_files;
  std::string virtual_path;
};

inline constexpr std::string_view kShaderExtensions = ".comp, .glsl, .hlsl, .spv or .spvasm";

/// Reads a shader, whose extension gives its format.
ShaderSource read_shader(const std::string& path);
std::string read_source(const std::string& path, ShaderFormat format);
/// Also true of a language that needs another compiler first, which read_shader then names.
bool has_shader_extension(const std::string& path);

Spirv build_spirv(const ShaderSource& source);

}  // namespace genvk::tools
