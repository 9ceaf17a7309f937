// Runs child processes. A status is as a shell reports it: the exit code, or 128 plus the signal.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

namespace genvk::tools {

struct ProcessResult {
  int status = 0;
  std::string output;  ///< Standard output and standard error together.
  bool timed_out = false;
  double seconds = 0;
};

/// Runs a program to its end, or kills it at the timeout. Throws an InputError if it cannot start.
ProcessResult run_process(std::vector<std::string> command, std::chrono::milliseconds timeout);

/// Forks, and calls `exec_child`, which must not return, in the child. The parent forwards SIGTERM
/// and similar signals to the child, waits for it, and returns its status.
int run_in_child(const std::function<void()>& exec_child);

/// Returns the null-terminated argv for execvp. The pointers are into `command`.
std::vector<char*> argument_pointers(std::vector<std::string>& command);

}  // namespace genvk::tools
