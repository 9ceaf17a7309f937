// The build options of OpenCL (API specification, "Compiler Options" and "Linker Options").
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace genvk::toolchain {

struct BuildOptions {
  /// Whether an option such as "-cl-mad-enable" was given.
  bool has(std::string_view flag) const;

  /// What clang gets, one whole option in each: "-DN=4", and never "-D" and "N=4".
  std::vector<std::string> arguments;
  /// The values of -I, in order.
  std::vector<std::string> include_folders;
  /// The known options that mean nothing to clang.
  std::vector<std::string> others;
};

/// Splits options at white space. Double quotes keep a space in a word, as single quotes do around
/// a folder. A backslash escapes a quote, a space or a backslash. Throws InputError.
std::vector<std::string> split_options(std::string_view text);

/// These throw an InputError that names the first option that is unknown or lacks its value.
BuildOptions parse_compile_options(std::span<const std::string> words);
BuildOptions parse_link_options(std::span<const std::string> words);

}  // namespace genvk::toolchain
