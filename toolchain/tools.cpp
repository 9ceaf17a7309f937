#include "toolchain/tools.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <sstream>

#include "support/errors.h"

namespace genvk::toolchain {
namespace {

/// The oldest version of LLVM that has all the options that we pass, and the newest to look for.
constexpr int kOldestLlvm = 15;
constexpr int kNewestLlvm = 30;

std::optional<Tool> find_tool(const std::string& name, const std::string& package) {
  // A program that has more rights than its user must not let that user choose what it runs.
  const char* variable = secure_getenv("PATH");
  std::istringstream folders(variable != nullptr ? variable : "/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    // A relative folder would run whatever lies in the host's working folder.
    const std::string path = folder + "/" + name;
    if (folder.starts_with('/') && access(path.c_str(), X_OK) == 0) return Tool{path, package};
  }
  return std::nullopt;
}

}  // namespace

void Tool::add_identity(Hasher& hasher) const {
  struct stat file{};
  stat(path.c_str(), &file);
  hasher.add(std::span(path)).add(file.st_size).add(file.st_mtim.tv_sec).add(file.st_mtim.tv_nsec);
}

/// Debian and Ubuntu put the version in each name. Other distributions have one version, and plain
/// names.
Compiler find_compiler() {
  std::string advice;
  for (int version = kNewestLlvm; version >= kOldestLlvm - 1; --version) {
    const std::string suffix = version >= kOldestLlvm ? fmt::format("-{}", version) : "";
    const std::string clang_name = "clang" + suffix;
    const std::string translator_name = "llvm-spirv" + suffix;
    const std::optional<Tool> translator = find_tool(translator_name, translator_name);
    if (!translator) continue;
    if (const std::optional<Tool> clang = find_tool(clang_name, clang_name))
      return {*clang, *translator};
    if (advice.empty())
      advice = fmt::format("{0} is not on PATH: install the package {0}", clang_name);
  }
  if (advice.empty()) {
    advice =
        "llvm-spirv is not on PATH: install the packages clang-15 and llvm-spirv-15 on Debian 12, "
        "or clang-19 and llvm-spirv-19 on Debian 13";
  }
  throw Unsupported("OpenCL C needs clang and llvm-spirv of the same version, but " + advice);
}

}  // namespace genvk::toolchain
