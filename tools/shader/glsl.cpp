#include "tools/shader/glsl.h"

#include <fmt/format.h>
#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include <algorithm>
#include <charconv>
#include <deque>

#include "tools/shader/target_env.h"
#include "tools/support/files.h"

namespace genvk::tools {
namespace {

class Includer : public glslang::TShader::Includer {
 public:
  IncludeResult* includeLocal(const char* name, const char* includer, size_t depth) override {
    if (depth > kMaxDepth) return nullptr;
    const std::string path = path_beside(includer, name);
    try {
      const std::string& text = texts_.emplace_back(read_text(path));
      return &results_.emplace_back(path, text.data(), text.size(), nullptr);
    } catch (const InputError&) {
      return nullptr;  // glslang reports it, with the line of the directive.
    }
  }
  void releaseInclude(IncludeResult* /*result*/) override {}

 private:
  static constexpr size_t kMaxDepth = 64;
  std::deque<std::string> texts_;
  std::deque<IncludeResult> results_;
};

/// Throws the first error of glslang's log, "ERROR: FILE:LINE: TEXT", with the line in the file.
[[noreturn]] void throw_first_error(std::string_view log, const Location& start) {
  constexpr std::string_view kError = "ERROR: ";
  if (const size_t at = log.find(kError); at != log.npos) log.remove_prefix(at + kError.size());
  log = log.substr(0, log.find('\n'));
  Location where = start;
  if (log.starts_with(start.file + ":")) {
    int line = 1;
    const char* end = std::from_chars(log.begin() + start.file.size() + 1, log.end(), line).ptr;
    where.line = std::max(start.line, 1) + line - 1;
    log.remove_prefix(std::min(log.find_first_not_of(": ", end - log.begin()), log.size()));
  }
  throw InputError(where, std::string(log.substr(0, log.find_last_not_of(' ') + 1)));
}

std::string preamble_of(const ShaderSource& source) {
  std::string preamble;
  if (source.text.find("#include") != std::string::npos) {
    preamble = "#extension GL_GOOGLE_include_directive : enable\n";
  }
  for (std::string define : source.defines) {
    if (define.find('=') == std::string::npos) define += "=1";
    define[define.find('=')] = ' ';
    preamble += fmt::format("#define {}\n", define);
  }
  return preamble;
}

void set_target(glslang::TShader& shader, const TargetEnv& env) {
  constexpr int kVulkanDialect = 100;
  const uint32_t vulkan = glslang::EShTargetVulkan_1_0 | env.vulkan_minor << 12;
  const uint32_t spirv = glslang::EShTargetSpv_1_0 | env.spirv_minor << 8;
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan,
                     kVulkanDialect);
  shader.setEnvClient(glslang::EShClientVulkan,
                      static_cast<glslang::EShTargetClientVersion>(vulkan));
  shader.setEnvTarget(glslang::EShTargetSpv, static_cast<glslang::EShTargetLanguageVersion>(spirv));
}

}  // namespace

Spirv compile_glsl(const ShaderSource& source) {
  [[maybe_unused]] static const bool initialized = glslang::InitializeProcess();
  constexpr int kDefaultVersion = 450;
  constexpr auto kRules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);

  const char* text = source.text.c_str();
  const char* name = source.start.file.c_str();
  const std::string preamble = preamble_of(source);
  glslang::TShader shader(EShLangCompute);
  shader.setStringsWithLengthsAndNames(&text, nullptr, &name, 1);
  shader.setPreamble(preamble.c_str());
  set_target(shader, find_target_env(source.target_env, source.start));

  Includer includer;
  if (!shader.parse(GetDefaultResources(), kDefaultVersion, false, kRules, includer)) {
    throw_first_error(shader.getInfoLog(), source.start);
  }
  glslang::TProgram program;
  program.addShader(&shader);
  if (!program.link(kRules)) throw_first_error(program.getInfoLog(), source.start);

  glslang::SpvOptions options;
  options.generateDebugInfo = source.with_line_numbers;
  options.disableOptimizer = true;
  Spirv module;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), module, &options);
  return module;
}

}  // namespace genvk::tools
