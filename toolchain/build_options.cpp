// Only known options reach clang. Its others could change the target, write files or load plugins,
// and the cache would not know what they read.
#include "toolchain/build_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>

#include "support/errors.h"
#include "support/text.h"

namespace genvk::toolchain {
namespace {

/// Both the compiler and the linker take these.
constexpr std::string_view kMathFlags[] = {"-cl-no-signed-zeros", "-cl-unsafe-math-optimizations",
                                           "-cl-finite-math-only", "-cl-fast-relaxed-math"};
/// The device does not list OpenCL C 2.0, so the specification would refuse it. But many programs
/// ask for it only for features that we have, and one that uses another still fails to build.
constexpr std::string_view kOtherClangFlags[] = {"-cl-single-precision-constant",
                                                 "-cl-mad-enable",
                                                 "-cl-uniform-work-group-size",
                                                 "-cl-std=CL1.0",
                                                 "-cl-std=CL1.1",
                                                 "-cl-std=CL1.2",
                                                 "-cl-std=CL2.0",
                                                 "-cl-std=CL3.0",
                                                 "-w"};
/// clang never optimizes here, always keeps the arguments' names, and writes no debug information.
constexpr std::string_view kCompilerHints[] = {"-cl-opt-disable",
                                               "-cl-kernel-arg-info",
                                               "-cl-strict-aliasing",
                                               "-g",
                                               "-O0",
                                               "-O1",
                                               "-O2",
                                               "-O3"};
constexpr std::string_view kSharedHints[] = {"-cl-denorms-are-zero", "-cl-no-subgroup-ifp"};
constexpr std::string_view kLinkerFlags[] = {"-create-library", "-enable-link-options",
                                             "-cl-no-signed-zeroes"};

template <typename Items, typename Item>
bool contains(const Items& items, const Item& item) {
  return std::ranges::find(items, item) != std::end(items);
}

/// With a comma, -W hands options to another tool.
bool is_warning(std::string_view word) {
  return word.starts_with("-W") && word.find(',') == std::string_view::npos;
}

/// Programs pass Intel's hints to every Intel GPU.
bool is_shared_hint(std::string_view word) {
  return contains(kSharedHints, word) || word.starts_with("-cl-intel-");
}

[[noreturn]] void refuse(std::string_view word, std::string_view reason) {
  throw InputError(fmt::format("the option '{}' {}", printable(word), reason));
}

}  // namespace

bool BuildOptions::has(std::string_view flag) const {
  return contains(arguments, flag) || contains(others, flag);
}

std::vector<std::string> split_options(std::string_view text) {
  std::vector<std::string> words;
  std::optional<std::string> word;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(letter)) != 0) {
      if (word) words.push_back(*std::exchange(word, std::nullopt));
      continue;
    }
    if (!word) word.emplace();
    // Elsewhere a single quote belongs to the value, as in -DLETTER='a'.
    const bool opens = letter == '"' || (letter == '\'' && (word->empty() || *word == "-I"));
    if (letter == '\\' && i + 1 < text.size() &&
        contains(std::string_view("\"' \\"), text[i + 1])) {
      *word += text[++i];
    } else if (quote != 0 ? letter == quote : opens) {
      quote = quote != 0 ? '\0' : letter;
    } else {
      *word += letter;
    }
  }
  if (quote != 0) refuse(*word, "lacks its closing quote");
  if (word) words.push_back(*word);
  return words;
}

BuildOptions parse_compile_options(std::span<const std::string> words) {
  BuildOptions options;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const std::string prefix = word == "-include" ? word : word.substr(0, 2);
    if (prefix == "-D" || prefix == "-U" || prefix == "-I" || prefix == "-include") {
      std::string value = word.substr(prefix.size());
      if (value.empty() && i + 1 < words.size()) value = words[++i];
      if (value.empty()) refuse(word, "lacks its value");
      if (prefix == "-I") {
        // clang would read "-" as an option, "@" as a file of options and "=" as the system's root.
        options.include_folders.push_back(value[0] == '/' ? value : "./" + value);
      } else {
        options.arguments.push_back((prefix == "-include" ? "--include=" : prefix) + value);
      }
    } else if (contains(kMathFlags, word) || contains(kOtherClangFlags, word) || is_warning(word)) {
      options.arguments.push_back(word);
    } else if (contains(kCompilerHints, word) || is_shared_hint(word)) {
      options.others.push_back(word);
    } else if (word == "-cl-fp32-correctly-rounded-divide-sqrt") {
      refuse(word, "needs CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, which this device lacks");
    } else {
      refuse(word, "is not a build option of OpenCL");
    }
  }
  return options;
}

BuildOptions parse_link_options(std::span<const std::string> words) {
  BuildOptions options;
  for (const std::string& word : words) {
    if (!contains(kLinkerFlags, word) && !contains(kMathFlags, word) && !is_shared_hint(word))
      refuse(word, "is not a link option of OpenCL");
    options.others.push_back(word);
  }
  if (options.has("-enable-link-options") && !options.has("-create-library"))
    refuse("-enable-link-options", "needs -create-library");
  return options;
}

}  // namespace genvk::toolchain
