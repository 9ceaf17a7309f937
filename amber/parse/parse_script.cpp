// Parses the top level of a script. It handles requirements, virtual files and shaders itself, and
// hands each other statement to its parser in statements.h.
#include <fmt/format.h>

#include <memory>

#include "amber/model/requirement_names.h"
#include "amber/parse/load.h"
#include "amber/parse/statements.h"
#include "amber/shader/target_env.h"
#include "support/files.h"
#include "support/text.h"

namespace genvk::amber {
namespace {

class Parser {
 public:
  Parser(const std::string& path, std::string_view text, size_t max_buffer_bytes)
      : reader_({path, 1}, text), script_{.path = path}, max_buffer_bytes_(max_buffer_bytes) {}

  Script parse() && {
    while (reader_.skip_blank_lines()) {
      parse_statement();
      reader_.end_statement();
    }
    for (Buffer& buffer : script_.buffers) expand_pattern(buffer);
    return std::move(script_);
  }

 private:
  void parse_statement();
  void add_buffer(Buffer buffer);
  void parse_requirement();
  void parse_virtual_file();
  void parse_shader();
  void parse_shader_text(ShaderSource& source);
  Location next_line() const { return {script_.path, reader_.where().line + 1}; }

  Reader reader_;
  Script script_;
  /// Every shader shares this list, so a shader can include a file that is declared after it.
  std::shared_ptr<std::vector<VirtualFile>> virtual_files_ =
      std::make_shared<std::vector<VirtualFile>>();
  size_t max_buffer_bytes_;
  size_t buffer_bytes_ = 0;  ///< The total size of the buffers so far.
};

void Parser::parse_statement() {
  if (std::optional<Command> command = parse_command(reader_, script_)) {
    script_.commands.push_back(std::move(*command));
  } else if (reader_.accept("SHADER")) {
    parse_shader();
  } else if (reader_.accept("STRUCT")) {
    script_.structures.push_back(parse_struct(reader_, script_));
  } else if (reader_.accept("BUFFER")) {
    add_buffer(parse_buffer(reader_, script_));
  } else if (reader_.accept("IMAGE")) {
    add_buffer(parse_image(reader_, script_));
  } else if (reader_.accept("SAMPLER")) {
    script_.samplers.push_back(parse_sampler(reader_, script_));
  } else if (reader_.accept("PIPELINE")) {
    script_.pipelines.push_back(parse_pipeline(reader_, script_));
  } else if (reader_.accept("DERIVE_PIPELINE")) {
    script_.pipelines.push_back(parse_derived_pipeline(reader_, script_));
  } else if (reader_.accept("DEVICE_FEATURE") || reader_.accept("DEVICE_PROPERTY") ||
             reader_.accept("DEVICE_EXTENSION")) {
    parse_requirement();
  } else if (reader_.accept("INSTANCE_EXTENSION")) {
    script_.instance_extensions.emplace_back(reader_.word("the name of an extension"));
  } else if (reader_.accept("VIRTUAL_FILE")) {
    parse_virtual_file();
  } else if (reader_.accept("SET")) {
    reader_.expect("ENGINE_DATA");
    reader_.expect("fence_timeout_ms");
    script_.fence_timeout_ms = reader_.count();
  } else {
    reader_.fail_expecting("a statement such as SHADER, BUFFER, PIPELINE, RUN or EXPECT");
  }
}

void Parser::add_buffer(Buffer buffer) {
  buffer_bytes_ += buffer.size();
  if (buffer_bytes_ > max_buffer_bytes_) {
    reader_.fail(
        fmt::format("the limit on all buffers together is {} MiB", max_buffer_bytes_ >> 20));
  }
  script_.buffers.push_back(std::move(buffer));
}

void Parser::parse_requirement() {
  constexpr std::string_view kWhat = "the name of a Vulkan feature, property or extension";
  if (!is_requirement_name(reader_.peek())) reader_.fail_expecting(kWhat);
  script_.requirements.emplace_back(reader_.word(kWhat));
}

void Parser::parse_virtual_file() {
  VirtualFile file{.name = reader_.file_name(), .start = next_line()};
  if (virtual_files_->size() == kMaxNames)
    reader_.fail(fmt::format("the limit on virtual files in a script is {}", kMaxNames));
  if (find_named(*virtual_files_, file.name))
    reader_.fail(fmt::format("there is already a virtual file named '{}'", file.name));
  file.text = reader_.raw_block("VIRTUAL_FILE");
  virtual_files_->push_back(std::move(file));
}

void Parser::parse_shader() {
  if (!reader_.accept("compute") && !reader_.accept("multi")) {
    reader_.fail_expecting("'compute', the one shader stage here");
  }
  Shader shader{.name = reader_.new_name(script_.shaders, "shader")};
  shader.source.virtual_files = virtual_files_;
  shader.source.format = reader_.choice<ShaderFormat>({
      {"GLSL", ShaderFormat::Glsl},
      {"HLSL", ShaderFormat::Hlsl},
      {"OPENCL-C", ShaderFormat::OpenclC},
      {"SPIRV-ASM", ShaderFormat::Assembly},
      {"SPIRV-HEX", ShaderFormat::Hex},
      {"SPIRV-BIN", ShaderFormat::Binary},
  });
  // Google's Amber compiles HLSL with 16-bit types enabled.
  shader.source.half_has_16_bits = shader.source.format == ShaderFormat::Hlsl;
  if (reader_.accept("TARGET_ENV")) {
    const std::string_view name = reader_.word("a target environment");
    shader.source.target_env = find_target_env(name, reader_.where()).name;
  }
  parse_shader_text(shader.source);
  script_.shaders.push_back(std::move(shader));
}

void Parser::parse_shader_text(ShaderSource& source) {
  if (reader_.accept("FILE")) {
    source.start = {path_beside(script_.path, reader_.file_name())};
    try {
      source.text = read_source(source.start.file, source.format);
    } catch (const InputError& error) {
      reader_.fail(error.what());
    }
  } else if (source.format == ShaderFormat::Binary) {
    reader_.fail_expecting("FILE");
  } else if (reader_.accept("VIRTUAL_FILE")) {
    const std::string name = reader_.file_name();
    const VirtualFile* file = find_named(*virtual_files_, name);
    if (!file) reader_.fail(fmt::format("unknown virtual file '{}'", name));
    source.start = file->start;
    source.text = file->text;
    source.virtual_path = name;
  } else {
    source.start = next_line();
    source.text = reader_.raw_block("SHADER");
  }
}

/// Refuses a capture that a later release wrote, before its new statements give obscure errors.
void check_capture_format(const std::string& path, std::string_view text) {
  const std::string_view second_line = text.substr(text.find('\n') + 1);
  if (!second_line.starts_with(kCaptureMark)) return;
  Reader reader({path, 2}, second_line.substr(kCaptureMark.size()));
  if (const uint32_t format = reader.count(); format > kCaptureFormat) {
    reader.fail(fmt::format("this capture has format {}, and this genvk reads up to {}", format,
                            kCaptureFormat));
  }
}

}  // namespace

Script parse_script(const std::string& path, std::string_view text, size_t max_buffer_bytes) {
  const size_t first = text.find_first_not_of(" \t\n");
  if (first == text.npos) throw InputError({path}, "the file is empty");
  if (!text.substr(first).starts_with("#!amber")) {
    throw InputError(
        {path, 1},
        fmt::format("expected a script that starts with '#!amber', or a shader in a {} file",
                    kShaderExtensions));
  }
  check_capture_format(path, text);
  return Parser(path, text, max_buffer_bytes).parse();
}

Script load_script(const std::string& path, const BuildOptions& options) {
  Script script = parse_script(path, read_text(path));
  build_shaders(script, options);
  return script;
}

}  // namespace genvk::amber
