// What a compilation has read from disk, so that a cached result is used only while it still holds.
//
// clang lists the files that it has read. That is not enough: a new file of the same name, earlier
// on the search path, would be read in place of one. So the list also has every place where such a
// file could appear. With `-I a -I b` and an #include of b/x.h, it records that a/x.h is missing.
#pragma once

#include <ctime>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/hash.h"

namespace genvk::toolchain {

struct Dependency {
  /// A relative path is resolved anew at each check, so it follows the working folder.
  std::string path;
  /// The hash of the contents, or zero if the file cannot be read.
  Hash contents{};
};

template <typename Archive, typename Fields>
  requires std::is_same_v<std::remove_const_t<Fields>, Dependency>
auto serialize_fields(Archive& archive, Fields& dependency) {
  return archive(dependency.path, dependency.contents);
}

/// Whether the text uses the clock, or tests for a file that clang would not list.
bool is_unrepeatable(std::string_view text);

/// The prerequisites of the one rule that `clang -MD` writes.
std::vector<std::string> parse_make_rule(std::string_view rule);

/// The time on the clock that stamps files.
timespec file_clock_now();

/// Returns nothing if the result must not be cached: a file is unrepeatable, or may have changed
/// since the compilation began at `start`.
std::optional<std::vector<Dependency>> record_dependencies(
    std::span<const std::string> files, std::span<const std::string> include_folders,
    const timespec& start);

bool are_unchanged(std::span<const Dependency> dependencies);

}  // namespace genvk::toolchain
