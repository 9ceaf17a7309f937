#include "toolchain/dependencies.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <tuple>
#include <utility>

#include "support/errors.h"
#include "support/files.h"

namespace genvk::toolchain {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> contents_of(const std::string& path) {
  std::error_code missing;
  if (!fs::is_regular_file(path, missing)) return std::nullopt;
  try {
    return read_file(path);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

Hash hash_of(const std::optional<std::string>& contents) {
  return contents ? Hasher().add(std::span(*contents)).finish() : Hash{};
}

bool has_changed_since(const std::string& path, const timespec& start) {
  struct stat file{};
  return stat(path.c_str(), &file) != 0 || std::tie(file.st_ctim.tv_sec, file.st_ctim.tv_nsec) >=
                                               std::tie(start.tv_sec, start.tv_nsec);
}

/// Spells a folder as clang's list spells the start of a file in it: with no "./" in front.
std::string prefix_of(const fs::path& folder) {
  std::string prefix = folder / "";
  while (prefix.starts_with("./")) prefix.erase(0, prefix.find_first_not_of('/', 1));
  return prefix;
}

/// Every path that the search for any of the files may have tried. The list does not say how an
/// #include spelled a file, so this takes each spelling that would find it in one of the folders.
std::set<std::string> searched_paths(std::span<const std::string> files,
                                     std::span<const std::string> include_folders) {
  std::set<std::string> prefixes;
  for (const std::string& folder : include_folders) prefixes.insert(prefix_of(folder));
  for (const std::string& file : files) prefixes.insert(prefix_of(fs::path(file).parent_path()));
  std::set<std::string> paths(files.begin(), files.end());
  for (const std::string& file : files) {
    for (const std::string& found_in : prefixes) {
      if (!file.starts_with(found_in) || (found_in.empty() && file.starts_with('/'))) continue;
      for (const std::string& prefix : prefixes)
        paths.insert(prefix + file.substr(found_in.size()));
    }
  }
  return paths;
}

}  // namespace

bool is_unrepeatable(std::string_view text) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"__DATE__", "__TIME__", "__TIMESTAMP__",
                                              "__has_include"},
      [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
}

std::vector<std::string> parse_make_rule(std::string_view rule) {
  std::vector<std::string> files;
  std::string file;
  for (size_t i = rule.find(':') + 1; i < rule.size(); ++i) {
    const std::string_view pair = rule.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      file += rule[++i];
    } else if (pair != "\\\n" && rule[i] != ' ' && rule[i] != '\n') {
      file += rule[i];
    } else if (!file.empty()) {
      files.push_back(std::exchange(file, {}));
    }
  }
  if (!file.empty()) files.push_back(file);
  return files;
}

timespec file_clock_now() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return now;
}

std::optional<std::vector<Dependency>> record_dependencies(
    std::span<const std::string> files, std::span<const std::string> include_folders,
    const timespec& start) {
  const std::set<std::string> were_read(files.begin(), files.end());
  std::vector<Dependency> dependencies;
  for (const std::string& path : searched_paths(files, include_folders)) {
    const std::optional<std::string> contents = contents_of(path);
    if (were_read.contains(path) && (!contents || is_unrepeatable(*contents))) return std::nullopt;
    if (contents && has_changed_since(path, start)) return std::nullopt;
    dependencies.push_back({path, hash_of(contents)});
  }
  return dependencies;
}

bool are_unchanged(std::span<const Dependency> dependencies) {
  return std::ranges::all_of(dependencies, [](const Dependency& dependency) {
    return hash_of(contents_of(dependency.path)) == dependency.contents;
  });
}

}  // namespace genvk::toolchain
