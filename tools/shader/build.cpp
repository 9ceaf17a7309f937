#include "tools/shader/build.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>
#include <span>
#include <sstream>
#include <utility>

#include "spirv_frontend/limits.h"
#include "tools/shader/glsl.h"
#include "tools/shader/instructions.h"
#include "tools/shader/spirv_tools.h"
#include "tools/support/files.h"

namespace genvk::tools {
namespace {

constexpr std::pair<std::string_view, ShaderFormat> kFormats[] = {
    {".comp", ShaderFormat::Glsl},       {".glsl", ShaderFormat::Glsl},
    {".hlsl", ShaderFormat::Hlsl},       {".spv", ShaderFormat::Binary},
    {".spvasm", ShaderFormat::Assembly},
};

constexpr std::string_view kOnlyCompute = "genvk takes compute shaders only";

/// What to do with the languages and stages that genvk does not read. "{0}" is the file's path.
constexpr std::pair<std::string_view, std::string_view> kAdvice[] = {
    {".cl", "compile OpenCL C to SPIR-V first, with `clspv {0} -o kernel.spv`, and give that file"},
    {".slang",
     "compile Slang to SPIR-V first, with `slangc {0} -target spirv -o shader.spv`, and give that "
     "file"},
    {".wgsl", "compile WGSL to SPIR-V first, with `naga {0} shader.spv`, and give that file"},
    {".vert", kOnlyCompute},
    {".frag", kOnlyCompute},
    {".geom", kOnlyCompute},
    {".tesc", kOnlyCompute},
    {".tese", kOnlyCompute},
};

template <typename T>
std::optional<T> look_up_extension(std::span<const std::pair<std::string_view, T>> table,
                                   const std::string& path) {
  for (const auto& [extension, value] : table) {
    if (extension == extension_of(path)) return value;
  }
  return std::nullopt;
}

Spirv words_of(const std::string& bytes, const Location& where) {
  Spirv module(bytes.size() / sizeof(uint32_t));
  if (!module.empty()) std::memcpy(module.data(), bytes.data(), module.size() * sizeof(uint32_t));
  if (module.empty() || module[0] != spv::MagicNumber) {
    throw InputError(where, "not a SPIR-V module: it does not start with 0x07230203");
  }
  if (module.size() < kSpirvHeaderWords || bytes.size() % sizeof(uint32_t) != 0) {
    throw InputError(where, fmt::format("the SPIR-V is cut short at {} bytes", bytes.size()));
  }
  return module;
}

/// Decodes bytes written in hexadecimal, with or without "0x", between spaces.
std::string decode_hex(const ShaderSource& source) {
  std::string bytes;
  std::istringstream words(source.text);
  for (std::string word; words >> word;) {
    const char* end = word.data() + word.size();
    uint8_t byte = 0;
    const auto result = std::from_chars(&word[word.starts_with("0x") ? 2 : 0], end, byte, 16);
    if (result.ec != std::errc() || result.ptr != end) {
      throw InputError(source.start, fmt::format("'{}' is not a hexadecimal byte", word));
    }
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

/// Code that was pasted from a web page has no-break spaces, which no compiler takes.
std::string with_plain_spaces(std::string_view code) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  std::string plain;
  for (size_t at = 0; (at = code.find(kNoBreakSpace)) != code.npos;) {
    plain.append(code.substr(0, at)) += ' ';
    code.remove_prefix(at + kNoBreakSpace.size());
  }
  return plain.append(code);
}

Spirv words_of_source(ShaderSource source) {
  if (source.format != ShaderFormat::Binary) source.text = with_plain_spaces(source.text);
  switch (source.format) {
    case ShaderFormat::Glsl: return compile_glsl(source);
    case ShaderFormat::Hlsl: return compile_hlsl(source);
    case ShaderFormat::Assembly: return assemble_spirv(source);
    case ShaderFormat::Hex: return words_of(decode_hex(source), source.start);
    case ShaderFormat::Binary: break;
  }
  return words_of(source.text, source.start);
}

/// Capabilities come first in a module, and take two words each.
bool has_kernel_capability(const Spirv& module) {
  constexpr uint32_t kCapability =
      2 << spv::WordCountShift | static_cast<uint32_t>(spv::Op::OpCapability);
  for (size_t at = kSpirvHeaderWords; at + 1 < module.size() && module[at] == kCapability;
       at += 2) {
    if (static_cast<spv::Capability>(module[at + 1]) == spv::Capability::Kernel) return true;
  }
  return false;
}

/// The validator would spend seconds and gigabytes before the compiler could say so.
void check_size(const Spirv& module, const Location& where) {
  namespace limit = spirv::limit;
  if (module.size() * sizeof(uint32_t) > limit::kModuleBytes) {
    throw InputError(where,
                     fmt::format("the limit on a module is {} MiB", limit::kModuleBytes >> 20));
  }
  size_t instructions = 0;
  for (size_t at = kSpirvHeaderWords; at < module.size(); ++instructions)
    at += std::max(1U, module[at] >> spv::WordCountShift);
  if (instructions > limit::kInstructions) {
    throw InputError(where,
                     fmt::format("the limit on a module is {} instructions", limit::kInstructions));
  }
}

}  // namespace

std::string read_source(const std::string& path, ShaderFormat format) {
  return format == ShaderFormat::Binary ? read_file(path, spirv::limit::kModuleBytes)
                                        : read_text(path);
}

bool has_shader_extension(const std::string& path) {
  return look_up_extension<ShaderFormat>(kFormats, path) ||
         look_up_extension<std::string_view>(kAdvice, path);
}

ShaderSource read_shader(const std::string& path) {
  if (const auto advice = look_up_extension<std::string_view>(kAdvice, path))
    throw InputError({path}, fmt::format(fmt::runtime(*advice), path));
  const std::optional<ShaderFormat> format = look_up_extension<ShaderFormat>(kFormats, path);
  if (!format)
    throw InputError({path}, fmt::format("unknown kind of shader; use {}", kShaderExtensions));
  std::string text = read_source(path, *format);
  if (text.empty()) throw InputError({path}, "the file is empty");
  return {.format = *format, .text = std::move(text), .start = {path}};
}

Spirv build_spirv(const ShaderSource& source) {
  Spirv module = words_of_source(source);
  check_size(module, source.start);
  if (has_kernel_capability(module)) {
    throw InputError(source.start,
                     "the module is for the Kernel execution model, which Vulkan does not take; "
                     "compile OpenCL C with clspv instead");
  }
  return module;
}

}  // namespace genvk::tools
