#include "toolchain/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "support/errors.h"
#include "support/files.h"

namespace genvk::toolchain {
namespace {

/// A variable such as CPATH would change the result behind the cache's back, so the tool gets only
/// what it may need to start. A program that has more rights than its user passes on none of that.
std::vector<std::string> tool_environment(const Workspace& workspace) {
  std::vector<std::string> variables{"TMPDIR=" + workspace / ""};
  for (const char* name : {"PATH", "LD_LIBRARY_PATH"}) {
    if (const char* value = secure_getenv(name))
      variables.push_back(fmt::format("{}={}", name, value));
  }
  return variables;
}

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

/// Returns 0 or an error number. Unlike fork(), posix_spawn() copies no page tables and runs none
/// of the host's handlers.
int spawn(pid_t& child, char* const* arguments, char* const* environment, const char* log) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  // In a process group of its own, the tool survives a Ctrl-C that the host chooses to handle.
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  const int error = posix_spawn(&child, arguments[0], &files, &attributes, arguments, environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace

Workspace::Workspace() {
  int error = 0;
  for (const char* parent : {static_cast<const char*>(secure_getenv("TMPDIR")), "/tmp"}) {
    if (parent == nullptr || *parent != '/') continue;
    folder_ = fmt::format("{}/genvk-XXXXXX", parent);
    if (mkdtemp(folder_.data()) != nullptr) return;
    error = errno;
  }
  throw InputError(fmt::format("cannot create a temporary folder: {}; set TMPDIR to a writable one",
                               std::strerror(error)));
}

Workspace::~Workspace() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

Exit run_process(const std::vector<std::string>& command, const Workspace& workspace) {
  const std::string log = workspace / "messages";
  const std::vector<std::string> environment = tool_environment(workspace);
  pid_t child = 0;
  const int error =
      spawn(child, pointers_to(command).data(), pointers_to(environment).data(), log.c_str());
  if (error != 0)
    throw InputError({command[0]}, fmt::format("cannot run: {}", std::strerror(error)));
  // The wait fails with ECHILD if somebody else has reaped the child, which has then ended too.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
          .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
          .messages = read_file(log)};
}

}  // namespace genvk::toolchain
