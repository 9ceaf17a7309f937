// The exit statuses of the genvk command, and the handling of bad files that commands share.
#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "support/errors.h"

namespace genvk::tools {

inline constexpr int kExitSuccess = 0;
/// An expectation failed, the device failed, or a kernel regressed.
inline constexpr int kExitFailure = 1;
/// An input could not be read, or an output could not be written.
inline constexpr int kExitBadInput = 2;
/// Every file was skipped. Automake and Meson use the same status for a skipped test.
inline constexpr int kExitSkipped = 77;

/// Calls `process` with each path. A file that is bad or unsupported is reported on standard error
/// and does not stop the others. Returns kExitBadInput if there was one, and else kExitSuccess.
template <typename Process>
int for_each_input(const std::vector<std::string>& paths, const Process& process) {
  size_t processed = 0;
  for (const std::string& path : paths) {
    try {
      process(path);
      ++processed;
    } catch (const InputError& error) {
      std::fprintf(stderr, "%s\n", error.what());
    } catch (const Unsupported& error) {
      std::fprintf(stderr, "%s: %s\n", path.c_str(), error.what());
    }
  }
  return processed == paths.size() ? kExitSuccess : kExitBadInput;
}

}  // namespace genvk::tools
