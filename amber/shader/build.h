// Builds a SPIR-V module from a shader in any format that scripts allow. A fault in the source is
// an InputError that names the file and the line.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/errors.h"

namespace genvk::amber {

using Spirv = std::vector<uint32_t>;

/// The last three are forms of SPIR-V: assembly text, bytes in hexadecimal, and raw bytes.
enum class ShaderFormat { Glsl, Hlsl, OpenclC, Assembly, Hex, Binary };

/// Source text that a script declares with VIRTUAL_FILE, under a path that `#include` can name.
struct VirtualFile {
  std::string name;
  std::string text;
  Location start;  ///< Where the text begins in the script.
};

struct ShaderSource {
  ShaderFormat format = ShaderFormat::Glsl;
  std::string text;
  Location start;          ///< Where the text begins, for error messages.
  std::string target_env;  ///< Such as "spv1.3" or "vulkan1.1". Empty for "spv1.0".

  std::vector<std::string> defines;  ///< "NAME" or "NAME=VALUE".

  // The rest is for GLSL and HLSL.
  bool with_line_numbers = false;  ///< Whether to emit OpLine.
  /// The HLSL function to compile. Empty means "main", or else the only [numthreads] function.
  std::string entry_point;
  /// Whether HLSL's `half` is a 16-bit type, rather than another name for float.
  bool half_has_16_bits = false;
  /// `#include` searches these before the disk. May be null.
  std::shared_ptr<const std::vector<VirtualFile>> virtual_files;
  /// The text's own name if it is a virtual file. Its includes are relative to that name.
  std::string virtual_path;
};

inline constexpr std::string_view kShaderExtensions = ".comp, .glsl, .hlsl, .cl, .spv or .spvasm";

/// Reads a shader file, whose extension gives its format.
ShaderSource read_shader(const std::string& path);
/// Reads a file as bytes for ShaderFormat::Binary, and as text for any other format.
std::string read_source(const std::string& path, ShaderFormat format);
/// Whether the path names a shader rather than a script. That includes languages such as Slang,
/// which read_shader refuses with the name of the compiler to use first.
bool has_shader_extension(const std::string& path);

/// Compiles, assembles or decodes the source. The module's size is checked; it is not validated.
/// OpenCL C gives no module, since a driver compiles it.
Spirv build_spirv(const ShaderSource& source);

/// Whether what build_spirv gave is for OpenCL: nothing, or a module with the Kernel capability.
bool is_for_opencl(const Spirv& module);

/// Replaces no-break spaces, which code pasted from a web page has and the compilers refuse.
std::string with_plain_spaces(std::string_view code);

}  // namespace genvk::amber
