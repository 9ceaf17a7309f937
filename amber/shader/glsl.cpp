// Drives glslang: sets the target and the macros, resolves includes, and turns its log into errors.
#include "amber/shader/glsl.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <filesystem>
#include <optional>
#include <sstream>

#include "amber/shader/spirv_tools.h"
#include "amber/shader/target_env.h"
#include "support/files.h"
#include "support/text.h"

namespace genvk::amber {
namespace {

/// Resolves `#include "x"` among the script's virtual files, and then on disk.
class Includer : public glslang::TShader::Includer {
 public:
  explicit Includer(const ShaderSource& source) : source_(source) {}

  IncludeResult* includeLocal(const char* name, const char* includer, size_t depth) override {
    if (depth > kMaxDepth) return nullptr;
    if (const VirtualFile* file = find_virtual(depth == 1 ? source_.virtual_path : includer, name))
      return &results_.emplace_back(file->name, file->text.data(), file->text.size(), nullptr);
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
  const VirtualFile* find_virtual(const std::string& includer, const std::string& name) const {
    if (!source_.virtual_files) return nullptr;
    const auto wanted = std::filesystem::path(path_beside(includer, name)).lexically_normal();
    for (const VirtualFile& file : *source_.virtual_files) {
      if (std::filesystem::path(file.name).lexically_normal() == wanted) return &file;
    }
    return nullptr;
  }

  static constexpr size_t kMaxDepth = 64;
  const ShaderSource& source_;
  /// glslang keeps pointers into these, and a deque never moves its elements.
  std::deque<std::string> texts_;
  std::deque<IncludeResult> results_;
};

/// Throws the first error of glslang's log, which has the form "ERROR: FILE:LINE: TEXT". glslang
/// counts lines from the shader's start, so the line is moved to its position in the script.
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
  throw InputError(where, printable(log.substr(0, log.find_last_not_of(' ') + 1)));
}

/// Returns the directives that glslang reads before the source: the include extension and macros.
std::string preamble_of(const ShaderSource& source) {
  std::string preamble;
  if (source.format == ShaderFormat::Glsl && source.text.find("#include") != std::string::npos) {
    preamble = "#extension GL_GOOGLE_include_directive : enable\n";
  }
  for (std::string define : source.defines) {
    if (define.find('=') == std::string::npos) define += "=1";
    define[define.find('=')] = ' ';
    preamble += fmt::format("#define {}\n", define);
  }
  return preamble;
}

void set_target(glslang::TShader& shader, glslang::EShSource language, const TargetEnv& env) {
  constexpr int kVulkanDialect = 100;
  const uint32_t vulkan = glslang::EShTargetVulkan_1_0 | env.vulkan_minor << 12;
  const uint32_t spirv = glslang::EShTargetSpv_1_0 | env.spirv_minor << 8;
  shader.setEnvInput(language, EShLangCompute, glslang::EShClientVulkan, kVulkanDialect);
  shader.setEnvClient(glslang::EShClientVulkan,
                      static_cast<glslang::EShTargetClientVersion>(vulkan));
  shader.setEnvTarget(glslang::EShTargetSpv, static_cast<glslang::EShTargetLanguageVersion>(spirv));
}

EShMessages rules_for(const ShaderSource& source) {
  int rules = EShMsgSpvRules | EShMsgVulkanRules;
  if (source.format == ShaderFormat::Hlsl) rules |= EShMsgReadHlsl | EShMsgHlslOffsets;
  if (source.half_has_16_bits) rules |= EShMsgHlslEnable16BitTypes;
  return static_cast<EShMessages>(rules);
}

/// Returns nothing if HLSL has no function named `entry_point`. GLSL's entry point is always
/// "main".
std::optional<Spirv> compile(const ShaderSource& source, const std::string& entry_point) {
  [[maybe_unused]] static const bool initialized = glslang::InitializeProcess();
  constexpr int kDefaultVersion = 450;
  const EShMessages rules = rules_for(source);
  const bool is_hlsl = source.format == ShaderFormat::Hlsl;

  const char* text = source.text.c_str();
  const char* name = source.start.file.c_str();
  const std::string preamble = preamble_of(source);
  glslang::TShader shader(EShLangCompute);
  shader.setStringsWithLengthsAndNames(&text, nullptr, &name, 1);
  shader.setPreamble(preamble.c_str());
  set_target(shader, is_hlsl ? glslang::EShSourceHlsl : glslang::EShSourceGlsl,
             find_target_env(source.target_env, source.start));
  if (is_hlsl) {
    shader.setEntryPoint(entry_point.c_str());
    shader.setAutoMapBindings(true);
  }

  Includer includer(source);
  if (!shader.parse(GetDefaultResources(), kDefaultVersion, false, rules, includer)) {
    throw_first_error(shader.getInfoLog(), source.start);
  }
  glslang::TProgram program;
  program.addShader(&shader);
  if (!program.link(rules)) throw_first_error(program.getInfoLog(), source.start);
  // For HLSL, glslang only warns of a missing entry point, and then writes an empty one.
  if (std::string_view(program.getInfoLog()).find("Entry point not found") !=
      std::string_view::npos)
    return std::nullopt;
  if (is_hlsl && !program.mapIO()) throw_first_error(program.getInfoLog(), source.start);

  glslang::SpvOptions options;
  options.generateDebugInfo = source.with_line_numbers;
  options.disableOptimizer = true;
  Spirv module;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), module, &options);
  return module;
}

/// Returns the names of the functions that follow a [numthreads(...)] attribute. It is a plain text
/// search, used only to choose a default entry point and to list the choices in an error.
std::vector<std::string> hlsl_kernels(std::string_view text) {
  std::vector<std::string> names;
  for (size_t at = text.find("numthreads"); at != text.npos; at = text.find("numthreads", at)) {
    at = text.find("void", at);
    if (at == text.npos) break;
    const size_t open = std::min(text.find('(', at), text.size());
    std::istringstream declaration(std::string(text.substr(at, open - at)));
    declaration >> names.emplace_back() >> names.back();
    at = open;
  }
  return names;
}

}  // namespace

Spirv compile_glsl(const ShaderSource& source) {
  const std::optional<Spirv> module = compile(source, "main");
  if (!module) throw InputError(source.start, "the shader has no function 'main'");
  return *module;
}

Spirv compile_hlsl(const ShaderSource& source) {
  const std::string wanted = source.entry_point.empty() ? "main" : source.entry_point;
  std::optional<Spirv> module = compile(source, wanted);
  const std::vector<std::string> kernels = hlsl_kernels(source.text);
  if (!module && source.entry_point.empty() && kernels.size() == 1)
    module = compile(source, kernels[0]);
  if (!module) {
    const std::string choices = fmt::format("; the shader has {}", fmt::join(kernels, ", "));
    throw InputError(source.start,
                     fmt::format("no entry point '{}'{}", wanted, kernels.empty() ? "" : choices));
  }
  // HLSL lets resources be copied and kept in structures, which Vulkan's SPIR-V forbids. The
  // legalization passes optimize those copies away.
  return optimize_spirv(*module, {"--legalize-hlsl"}, source.start);
}

}  // namespace genvk::amber
