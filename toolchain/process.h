// Runs a tool from inside somebody else's program, which may have many threads, open files, blocked
// signals and its own handling of SIGCHLD. Nothing of the host's is changed, and the tool inherits
// none of it. All data goes through files, so there is no pipe to fill up or to raise SIGPIPE.
#pragma once

#include <string>
#include <vector>

namespace genvk::toolchain {

/// A private temporary folder, which is removed with all that it holds.
class Workspace {
 public:
  /// Throws InputError.
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  std::string operator/(const std::string& name) const { return folder_ + "/" + name; }

 private:
  std::string folder_;
};

struct Exit {
  /// The exit status. It is also 0 if the host has reaped the child or ignores SIGCHLD, so a caller
  /// must check the tool's output too.
  int status = 0;
  /// The signal that ended the tool, or 0.
  int signal = 0;
  /// What it wrote on standard output and standard error.
  std::string messages;
};

/// `command` starts with the tool's path. Throws InputError if the tool cannot be started.
Exit run_process(const std::vector<std::string>& command, const Workspace& workspace);

}  // namespace genvk::toolchain
