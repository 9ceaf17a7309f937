#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

namespace genvk::tools {

struct ProcessResult {
  int status = 0;      ///< As a shell gives it: 128 and above for a signal.
  std::string output;  ///< Standard output and standard error together.
  bool timed_out = false;
  double seconds = 0;
};

/// Runs a program to its end, or kills it at the timeout. Throws an InputError if it cannot start.
ProcessResult run_process(std::vector<std::string> command, std::chrono::milliseconds timeout);

/// Forks, and calls `become`, which must not return, in the child. Passes on the signals that end a
/// program, and returns the child's status as a shell gives it.
int run_in_child(const std::function<void()>& become);

/// The command as execvp takes it. The pointers are into `command`.
std::vector<char*> argument_pointers(std::vector<std::string>& command);

}  // namespace genvk::tools
