#include "tools/shader/build.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>
#include <spirv-tools/libspirv.hpp>
#include <spirv-tools/optimizer.hpp>
#include <spirv/unified1/spirv.hpp11>
#include <sstream>

#include "spirv_frontend/limits.h"
#include "tools/shader/glsl.h"
#include "tools/shader/target_env.h"
#include "tools/support/files.h"

namespace genvk::tools {
namespace {

constexpr size_t kHeaderWords = 5;

/// The first error that SPIRV-Tools reports, on one line.
struct FirstError {
  std::string message;
  size_t line = 0;

  spvtools::MessageConsumer consumer() {
    return [this](spv_message_level_t level, const char*, const spv_position_t& position,
                  const char* text) {
      if (level > SPV_MSG_ERROR || !message.empty()) return;
      std::istringstream words(text);
      for (std::string word; words >> word;) message += (message.empty() ? "" : " ") + word;
      line = position.line;
    };
  }
};

spv_target_env tools_env(const std::string& name) {
  spv_target_env env = SPV_ENV_UNIVERSAL_1_0;
  spvParseTargetEnv(name.c_str(), &env);
  return env;
}

spv_target_env vulkan_env_of(const Spirv& module, const Location& where) {
  const TargetEnv& env = target_env_of_version(module[1], where);
  if (env.spirv_minor == 4) return SPV_ENV_VULKAN_1_1_SPIRV_1_4;
  return tools_env(fmt::format("vulkan1.{}", env.vulkan_minor));
}

Spirv assemble(const ShaderSource& source) {
  const TargetEnv& env = find_target_env(source.target_env, source.start);
  spvtools::SpirvTools assembler(tools_env(fmt::format("spv1.{}", env.spirv_minor)));
  FirstError error;
  assembler.SetMessageConsumer(error.consumer());
  Spirv module;
  if (!assembler.Assemble(source.text, &module)) {
    const int line = std::max(source.start.line, 1) + static_cast<int>(error.line);
    throw InputError({source.start.file, line}, error.message);
  }
  return module;
}

Spirv words_of(const std::string& bytes, const Location& where) {
  Spirv module(bytes.size() / sizeof(uint32_t));
  if (!module.empty()) std::memcpy(module.data(), bytes.data(), module.size() * sizeof(uint32_t));
  if (module.empty() || module[0] != spv::MagicNumber) {
    throw InputError(where, "not a SPIR-V module: it does not start with 0x07230203");
  }
  if (module.size() < kHeaderWords || bytes.size() % sizeof(uint32_t) != 0) {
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

std::optional<ShaderFormat> format_of(const std::string& path) {
  if (path.ends_with(".comp") || path.ends_with(".glsl")) return ShaderFormat::Glsl;
  if (path.ends_with(".spvasm")) return ShaderFormat::Assembly;
  if (path.ends_with(".spv")) return ShaderFormat::Binary;
  return std::nullopt;
}

Spirv words_of_source(const ShaderSource& source) {
  switch (source.format) {
    case ShaderFormat::Glsl: return compile_glsl(source);
    case ShaderFormat::Assembly: return assemble(source);
    case ShaderFormat::Hex: return words_of(decode_hex(source), source.start);
    case ShaderFormat::Binary: break;
  }
  return words_of(source.text, source.start);
}

/// Capabilities come first in a module, and take two words each.
bool has_kernel_capability(const Spirv& module) {
  constexpr uint32_t kCapability =
      2 << spv::WordCountShift | static_cast<uint32_t>(spv::Op::OpCapability);
  for (size_t at = kHeaderWords; at + 1 < module.size() && module[at] == kCapability; at += 2) {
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
  for (size_t at = kHeaderWords; at < module.size(); ++instructions)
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

bool has_shader_extension(const std::string& path) { return format_of(path).has_value(); }

ShaderSource read_shader(const std::string& path) {
  const std::optional<ShaderFormat> format = format_of(path);
  if (!format)
    throw InputError({path}, "unknown kind of shader; use .comp, .glsl, .spv or .spvasm");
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

Spirv optimize_spirv(const Spirv& module, const std::vector<std::string>& flags,
                     const Location& where) {
  spvtools::Optimizer optimizer(vulkan_env_of(module, where));
  FirstError error;
  optimizer.SetMessageConsumer(error.consumer());
  spvtools::OptimizerOptions options;
  options.set_run_validator(false);
  Spirv optimized;
  if (!optimizer.RegisterPassesFromFlags(flags) ||
      !optimizer.Run(module.data(), module.size(), &optimized, options)) {
    throw InputError(where, "cannot optimize the shader: " + error.message);
  }
  return optimized;
}

void validate_spirv(const Spirv& module, const Location& where) {
  spvtools::SpirvTools validator(vulkan_env_of(module, where));
  FirstError error;
  validator.SetMessageConsumer(error.consumer());
  spvtools::ValidatorOptions options;  // Allow whatever some device feature allows.
  options.SetScalarBlockLayout(true);
  options.SetWorkgroupScalarBlockLayout(true);
  options.SetAllowLocalSizeId(true);
  if (!validator.Validate(module.data(), module.size(), options)) {
    throw InputError(where, "invalid SPIR-V: " + error.message);
  }
}

}  // namespace genvk::tools
