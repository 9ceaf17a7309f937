// Chooses how to build a shader from its format, and refuses modules that are too large.
#include "amber/shader/build.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <sstream>
#include <utility>

#include "amber/shader/glsl.h"
#include "amber/shader/instructions.h"
#include "amber/shader/spirv_tools.h"
#include "spirv_frontend/grammar/limits.h"
#include "support/files.h"
#include "support/text.h"

namespace genvk::amber {
namespace {

/// A file name extension, with its dot, and what it stands for.
template <typename T>
struct Extension {
  std::string_view name;
  T value;
};

constexpr Extension<ShaderFormat> kFormats[] = {
    {".comp", ShaderFormat::Glsl},       {".glsl", ShaderFormat::Glsl},
    {".hlsl", ShaderFormat::Hlsl},       {".spv", ShaderFormat::Binary},
    {".spvasm", ShaderFormat::Assembly}, {".cl", ShaderFormat::OpenclC},
};

constexpr std::string_view kOnlyCompute = "genvk takes compute shaders only";

/// What to tell the user about a language or stage that genvk does not read. The commands leave out
/// the user's path, which a shell could misread if the command were pasted.
constexpr Extension<std::string_view> kAdvice[] = {
    {".slang", "compile Slang to SPIR-V first, with `slangc FILE -target spirv -o shader.spv`"},
    {".wgsl", "compile WGSL to SPIR-V first, with `naga FILE shader.spv`"},
    {".vert", kOnlyCompute},
    {".frag", kOnlyCompute},
    {".geom", kOnlyCompute},
    {".tesc", kOnlyCompute},
    {".tese", kOnlyCompute},
};

/// Reinterprets bytes as a module, after checking the magic number and the length.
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

Spirv compile_or_decode(ShaderSource source) {
  if (source.format != ShaderFormat::Binary) source.text = with_plain_spaces(source.text);
  switch (source.format) {
    case ShaderFormat::Glsl: return compile_glsl(source);
    case ShaderFormat::Hlsl: return compile_hlsl(source);
    case ShaderFormat::OpenclC: return {};
    case ShaderFormat::Assembly: return assemble_spirv(source);
    case ShaderFormat::Hex: return words_of(decode_hex(source), source.start);
    case ShaderFormat::Binary: break;
  }
  return words_of(source.text, source.start);
}

/// Applies the compiler's limits early. On a larger module the validator would spend seconds and
/// gigabytes before the compiler could refuse it.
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

std::string with_plain_spaces(std::string_view code) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  std::string plain;
  for (size_t at = 0; (at = code.find(kNoBreakSpace)) != code.npos;) {
    plain.append(code.substr(0, at)) += ' ';
    code.remove_prefix(at + kNoBreakSpace.size());
  }
  return plain.append(code);
}

/// Capabilities come first in a module, two words each.
bool is_for_opencl(const Spirv& module) {
  constexpr uint32_t kCapability =
      2 << spv::WordCountShift | static_cast<uint32_t>(spv::Op::OpCapability);
  for (size_t at = kSpirvHeaderWords; at + 1 < module.size() && module[at] == kCapability;
       at += 2) {
    if (static_cast<spv::Capability>(module[at + 1]) == spv::Capability::Kernel) return true;
  }
  return module.empty();
}

std::string read_source(const std::string& path, ShaderFormat format) {
  return format == ShaderFormat::Binary ? read_file(path, spirv::limit::kModuleBytes)
                                        : read_text(path);
}

bool has_shader_extension(const std::string& path) {
  return find_named(kFormats, extension_of(path)) || find_named(kAdvice, extension_of(path));
}

ShaderSource read_shader(const std::string& path) {
  if (const auto* advice = find_named(kAdvice, extension_of(path)))
    throw InputError({path}, std::string(advice->value));
  const auto* format = find_named(kFormats, extension_of(path));
  if (!format)
    throw InputError({path}, fmt::format("unknown kind of shader; use {}", kShaderExtensions));
  std::string text = read_source(path, format->value);
  if (text.empty()) throw InputError({path}, "the file is empty");
  return {.format = format->value, .text = std::move(text), .start = {path}};
}

Spirv build_spirv(const ShaderSource& source) {
  Spirv module = compile_or_decode(source);
  check_size(module, source.start);
  return module;
}

}  // namespace genvk::amber
