#include "toolchain/toolchain.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "support/archive.h"
#include "support/errors.h"
#include "support/files.h"
#include "toolchain/dependencies.h"
#include "toolchain/disk_cache.h"
#include "toolchain/process.h"
#include "toolchain/tools.h"

namespace genvk::toolchain {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// Where the source and its headers lie in the workspace. clang looks beside the source first, so
/// the folder is deep enough for "../x.h" to stay in the workspace, away from other users' files.
constexpr const char* kSourceFolder = "s/s/s/s/s/s/s/s/s/s/s/s/";
constexpr size_t kHeaderWords = 5;
/// clang looks in these last, without being asked.
constexpr const char* kSystemFolders[] = {"/usr/local/include", "/usr/include"};

/// Our own passes do the optimizing. At -O2 the translator fails on many programs, or writes
/// invalid SPIR-V.
Words clang_options(const BuildOptions& options, const Target& target) {
  Words words{"-x", "cl", target.address_bits == 64 ? "--target=spir64" : "--target=spir",
              "-cl-std=CL1.2", "-O0", "-Xclang", "-disable-O0-optnone", "-fno-builtin-memset",
              "-cl-kernel-arg-info", "-emit-llvm", "-c", "-fno-crash-diagnostics",
              "-D__OPENCL_VERSION__=300",
              // Unlike -MMD, this also lists system headers, which a user can edit too.
              "-MD",
              // With C99's rules, an inline function that is not inlined has no definition.
              "-fgnu89-inline",
              // With these two macros, clang's header claims every optional feature.
              "-U__SPIR__", "-U__SPIRV__"};
  // clang defines the macros only of what it knows, so each gets a -D too.
  std::string enabled = "-cl-ext=-all";
  for (const std::string& feature : target.features) {
    enabled += ",+" + feature;
    if (options.has("-cl-std=CL3.0")) words.push_back("-D" + feature);
  }
  for (const std::string& extension : target.extensions) {
    enabled += ",+" + extension;
    words.push_back("-D" + extension);
  }
  words.insert(words.end(), {"-Xclang", enabled});
  words.insert(words.end(), options.arguments.begin(), options.arguments.end());
  return words;
}

/// Without mem2reg, version 15 aborts on a sampler that is passed to a function.
Words translator_options() {
  return {"--spirv-max-version=1.2", "--spirv-mem2reg", "--spirv-ext=+SPV_INTEL_subgroups",
          "--preserve-ocl-kernel-arg-type-metadata-through-string"};
}

/// Makes diagnostics name the file as its user does.
std::string with_name(const SourceFile& file) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string text = "#line 1 \"";
  for (const unsigned char letter : file.name) text += fmt::format("\\{:03o}", letter);
  const size_t start = file.text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  return text.append("\"\n").append(file.text, start);
}

void write_headers(std::span<const SourceFile> headers, const Workspace& workspace) {
  for (const SourceFile& header : headers) {
    const fs::path relative = (fs::path(kSourceFolder) / header.name).lexically_normal();
    if (*relative.begin() != "s")
      throw InputError({header.name}, "the name of an embedded header must be a relative path");
    const fs::path path = workspace / relative;
    create_folder(path.parent_path());
    // Of two headers with one name, the specification picks the first.
    if (std::error_code error; !fs::exists(path, error)) write_file(path, with_name(header));
  }
}

/// Runs a tool that writes the file `output`, and adds its messages to the log. Throws InputError
/// if it fails.
std::string run_tool(const Tool& tool, Words command, const std::string& output,
                     const Workspace& workspace, std::string& log) {
  command.insert(command.begin(), tool.path);
  command.insert(command.end(), {"-o", workspace / output});
  const Exit exit = run_process(command, workspace);
  log += exit.messages;
  std::error_code missing;
  const bool has_output = fs::file_size(workspace / output, missing) != 0 && !missing;
  if (exit.signal == 0 && exit.status == 0 && has_output) return read_file(workspace / output);
  const std::string ending = exit.signal != 0 ? fmt::format("crashed ({})", strsignal(exit.signal))
                             : exit.status != 0 ? fmt::format("failed with status {}", exit.status)
                                                : "gave no result";
  throw InputError(fmt::format("{}, of the package {}, {}", tool.path, tool.package, ending));
}

/// A tool that was killed while it wrote leaves a part of a module, and its status may be unknown.
Module whole_module(const std::string& bytes, const Tool& tool) {
  constexpr uint32_t kOpFunction = 54;
  constexpr uint32_t kOpFunctionEnd = 56;
  Module words(bytes.size() / sizeof(uint32_t));
  std::copy_n(bytes.data(), words.size() * sizeof(uint32_t), reinterpret_cast<char*>(words.data()));
  size_t next = kHeaderWords;
  bool is_in_function = false;
  for (; next < words.size() && words[next] >> 16 != 0; next += words[next] >> 16) {
    const uint32_t opcode = words[next] & 0xffff;
    if (opcode == kOpFunction || opcode == kOpFunctionEnd) is_in_function = opcode == kOpFunction;
  }
  if (next * sizeof(uint32_t) == bytes.size() && !is_in_function) return words;
  throw InputError(
      fmt::format("{}, of the package {}, wrote a damaged module", tool.path, tool.package));
}

/// One translation unit on its way through the tools.
class Compilation {
 public:
  Compilation(const SourceFile& source, const BuildOptions& options, const Target& target,
              std::span<const SourceFile> headers)
      : source_(source),
        headers_(headers),
        options_(clang_options(options, target)),
        folders_(options.include_folders),
        declarations_(declarations_for(target)) {
    folders_.emplace_back(".");
  }

  Hash key() const;
  /// Fills in the module and the log. Returns what the result depends on, if it may be cached.
  std::optional<std::vector<Dependency>> run(Result& result) const;

 private:
  bool is_repeatable() const;

  Compiler compiler_ = find_compiler();
  const SourceFile& source_;
  std::span<const SourceFile> headers_;
  Words options_;
  Words folders_;
  std::string declarations_;
};

Hash Compilation::key() const {
  Writer inputs;
  inputs(options_, folders_, translator_options(), declarations_, source_.name, source_.text);
  for (const SourceFile& header : headers_) inputs(header.name, header.text);
  Hasher hasher;
  compiler_.clang.add_identity(hasher);
  compiler_.translator.add_identity(hasher);
  return hasher.add(std::span(inputs.bytes())).finish();
}

bool Compilation::is_repeatable() const {
  return !is_unrepeatable(source_.text) && std::ranges::none_of(options_, is_unrepeatable) &&
         std::ranges::none_of(headers_, is_unrepeatable, &SourceFile::text);
}

std::optional<std::vector<Dependency>> Compilation::run(Result& result) const {
  const Workspace workspace;
  const std::string folder = workspace / kSourceFolder;
  const std::string source = folder + "<source>";
  create_folder(folder);
  write_headers(headers_, workspace);
  write_file(source, with_name(source_));
  write_file(workspace / "declarations.h", declarations_);

  Words command{"--include=" + workspace / "declarations.h", "-I" + folder};
  command.insert(command.end(), options_.begin(), options_.end());
  for (const std::string& include_folder : folders_) command.push_back("-I" + include_folder);
  command.insert(command.end(), {"-MT", "rule", "-MF", workspace / "rule", source});
  const timespec start = file_clock_now();
  run_tool(compiler_.clang, command, "bitcode", workspace, result.log);

  command = translator_options();
  command.push_back(workspace / "bitcode");
  result.spirv =
      whole_module(run_tool(compiler_.translator, command, "module", workspace, result.log),
                   compiler_.translator);

  if (!is_repeatable()) return std::nullopt;
  Words files = parse_make_rule(read_file(workspace / "rule"));
  std::erase_if(files, [&](const std::string& file) { return file.starts_with(workspace / ""); });
  Words searched = folders_;
  searched.insert(searched.end(), std::begin(kSystemFolders), std::end(kSystemFolders));
  return record_dependencies(files, searched, start);
}

void find_or_compile(const Compilation& compilation, Result& result) {
  const DiskCache cache = DiskCache::from_environment();
  const Hash key = compilation.key();
  if (const auto entry = cache.find(key)) {
    std::vector<Dependency> files;
    if (Reader(*entry)(files, result.spirv, result.log) && are_unchanged(files)) return;
    result = {};
  }
  if (const auto files = compilation.run(result)) {
    Writer entry;
    entry(*files, result.spirv, result.log);
    cache.store(key, entry.bytes());
  }
}

}  // namespace

Result compile(const SourceFile& source, const BuildOptions& options, const Target& target,
               std::span<const SourceFile> headers) {
  Result result;
  try {
    find_or_compile({source, options, target, headers}, result);
    result.status = Result::Status::Built;
  } catch (const Unsupported& error) {
    result = {.status = Result::Status::NoTool, .log = fmt::format("error: {}\n", error.what())};
  } catch (const InputError& error) {
    result.log += fmt::format("error: {}\n", error.what());
  }
  return result;
}

}  // namespace genvk::toolchain
