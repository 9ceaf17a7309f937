// Spawning, waiting and signal forwarding, on POSIX calls.
#include "tools/host/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "support/errors.h"

namespace genvk::tools {
namespace {

using Clock = std::chrono::steady_clock;

/// Appends all that can be read from `file`. Returns false if the deadline came before its end.
bool read_until(int file, Clock::time_point deadline, std::string& output) {
  std::array<char, 4096> block;
  while (Clock::now() < deadline) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    pollfd readable{file, POLLIN};
    if (poll(&readable, 1, static_cast<int>(left.count()) + 1) <= 0) continue;
    const ssize_t size = read(file, block.data(), block.size());
    if (size <= 0) return true;
    output.append(block.data(), size);
  }
  return false;
}

int wait_for(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

std::vector<char*> argument_pointers(std::vector<std::string>& command) {
  std::vector<char*> pointers(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) pointers[i] = command[i].data();
  return pointers;
}

int run_in_child(const std::function<void()>& exec_child) {
  // The pid is static so that the signal handler can read it.
  static pid_t child = 0;
  std::fflush(nullptr);
  child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot fork");
  if (child == 0) exec_child();
  struct sigaction forward{};
  forward.sa_flags = SA_SIGINFO;
  // A terminal's signal comes from the kernel and goes to the whole process group, so the child has
  // had it already.
  forward.sa_sigaction = [](int number, siginfo_t* info, void*) {
    if (info->si_code != SI_KERNEL) kill(child, number);
  };
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2})
    sigaction(number, &forward, nullptr);
  return wait_for(child);
}

ProcessResult run_process(std::vector<std::string> command, std::chrono::milliseconds timeout) {
  const Clock::time_point start = Clock::now();
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw InputError({command[0]}, std::strerror(errno));
  const auto [from_child, to_parent] = ends;

  posix_spawn_file_actions_t redirections;
  posix_spawn_file_actions_init(&redirections);
  posix_spawn_file_actions_adddup2(&redirections, to_parent, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&redirections, to_parent, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command[0].c_str(), &redirections, nullptr,
                                 argument_pointers(command).data(), environ);
  posix_spawn_file_actions_destroy(&redirections);
  close(to_parent);

  ProcessResult result;
  result.timed_out = !read_until(from_child, start + timeout, result.output);
  close(from_child);
  if (error != 0) throw InputError({command[0]}, std::strerror(error));
  if (result.timed_out) kill(child, SIGKILL);
  result.status = wait_for(child);
  result.seconds = std::chrono::duration<double>(Clock::now() - start).count();
  return result;
}

}  // namespace genvk::tools
