#include "amber/shader/opencl_c.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "support/text.h"

namespace genvk::amber {
namespace {

/// Text in double quotes, with a backslash before each quote and backslash.
std::string in_quotes(const std::string& text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

/// Drivers differ in how they read quotes, so only a word that needs them gets them.
std::string as_one_word(const std::string& text) {
  return text.find_first_of(" \t\n\r\v\f\"'\\") == text.npos ? text : in_quotes(text);
}

}  // namespace

std::string with_line_directive(const ShaderSource& source) {
  return fmt::format("#line {} {}\n{}", std::max(source.start.line, 1),
                     in_quotes(printable(source.start.file)), with_plain_spaces(source.text));
}

std::string build_options_of(const ShaderSource& source, const std::vector<std::string>& options) {
  std::vector<std::string> words;
  if (source.format == ShaderFormat::OpenclC) {
    const std::string folder = std::filesystem::path(source.start.file).parent_path();
    words = {"-cl-kernel-arg-info", "-I", as_one_word(folder.empty() ? "." : folder)};
  }
  for (const std::string& define : source.defines) words.push_back("-D " + as_one_word(define));
  words.insert(words.end(), options.begin(), options.end());
  return fmt::format("{}", fmt::join(words, " "));
}

std::string printable_log(const std::string& log) {
  std::istringstream lines(log);
  std::vector<std::string> escaped;
  for (std::string line; std::getline(lines, line);) escaped.push_back(printable(line));
  return fmt::format("{}", fmt::join(escaped, "\n"));
}

InputError build_error(const ShaderSource& source, const std::string& log) {
  return log.starts_with(source.start.file) ? InputError(log) : InputError(source.start, log);
}

std::string choose_kernel(const std::vector<std::string>& names, const std::string& choice,
                          const Location& where) {
  if (names.empty()) throw InputError(where, "the program has no kernel");
  if (choice.empty() && names.size() == 1) return names[0];
  if (std::ranges::count(names, choice) != 0) return choice;
  const std::string problem = choice.empty() ? "choose a kernel, with --entry or ENTRY_POINT"
                                             : fmt::format("there is no kernel '{}'", choice);
  throw InputError(
      where, printable(fmt::format("{}; the program has {}", problem, fmt::join(names, ", "))));
}

}  // namespace genvk::amber
