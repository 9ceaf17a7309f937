// Runs the self-test. Each step is `genvk run` on one script, in a process of its own, so that a
// crash ends only that step. The report is synced to disk before each step starts, so after a step
// has frozen the machine the report names that step.
#include "tools/commands/selftest.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <map>

#include "support/errors.h"
#include "support/files.h"
#include "tools/commands/devices.h"
#include "tools/commands/exit_status.h"
#include "tools/host/process.h"

namespace genvk::tools {
namespace {

namespace fs = std::filesystem;

/// Returns the scripts sorted by path, which orders them from the simplest batch upward.
std::vector<std::string> find_steps() {
  std::vector<std::string> steps;
  for (const fs::path& file :
       fs::recursive_directory_iterator(installed_path("share/genvk/selftest"))) {
    if (file.extension() == ".amber") steps.push_back(file);
  }
  if (steps.empty()) throw DeviceError("share/genvk/selftest has no scripts; install genvk again");
  std::ranges::sort(steps);
  return steps;
}

std::string describe_machine(const Instance& instance) {
  utsname system{};
  uname(&system);
  return fmt::format("genvk {} selftest\n{} {} {}\n{}\n", GENVK_VERSION, system.sysname,
                     system.release, system.machine, describe_devices(instance));
}

void write_durably(const std::string& path, const std::string& text) {
  write_file(path, text);
  // Sync the file's contents, and then its folder, which holds the rename.
  for (const fs::path& each : {fs::path(path), fs::absolute(path).parent_path()}) {
    const int file = open(each.c_str(), O_RDONLY | O_NONBLOCK);
    if (file < 0) continue;
    fsync(file);
    close(file);
  }
}

void show_progress(size_t done, size_t total, const std::string& step) {
  constexpr size_t kWidth = 30;
  if (!isatty(STDERR_FILENO)) return;
  fmt::print(stderr, "\r\033[K[{:<{}}] {}/{} {}", std::string(done * kWidth / total, '#'), kWidth,
             done, total, step);
}

std::string_view outcome_of(const ProcessResult& result) {
  if (result.timed_out) return "HANG";
  if (result.status == kExitSuccess) return "PASS";
  return result.status == kExitSkipped ? "SKIP" : "FAIL";
}

ProcessResult run_step(const std::string& script, const SelftestArguments& arguments) {
  std::vector<std::string> command{installed_path("bin/genvk"), "run", script};
  if (!arguments.target.driver.empty()) {
    command.insert(command.end(), {"--driver", arguments.target.driver});
  }
  return run_process(command, std::chrono::seconds(arguments.timeout_seconds));
}

}  // namespace

int selftest_command(const SelftestArguments& arguments) {
  std::string report = describe_machine(*open_target(arguments.target));
  fmt::print("{}", report);
  const std::vector<std::string> steps = find_steps();
  std::map<std::string_view, size_t> counts;
  size_t done = 0;
  for (; done < steps.size() && counts["HANG"] == 0; ++done) {
    const std::string name = stem_of(steps[done]);
    write_durably(arguments.report, report + fmt::format("STARTED {}, and did not finish\n", name));
    std::fflush(stdout);
    show_progress(done, steps.size(), name);

    const ProcessResult result = run_step(steps[done], arguments);
    const std::string_view outcome = outcome_of(result);
    ++counts[outcome];
    const std::string line = fmt::format("{} {} ({:.2f} s)\n", outcome, name, result.seconds);
    report += line;
    if (outcome != "PASS")
      report += fmt::format("{}exit status {}\n\n", result.output, result.status);
    if (isatty(STDERR_FILENO)) fmt::print(stderr, "\r\033[K");
    if (!isatty(STDERR_FILENO) || outcome == "FAIL" || outcome == "HANG") fmt::print("{}", line);
  }
  const size_t failed = counts["FAIL"] + counts["HANG"];
  const std::string summary = fmt::format("{} passed, {} failed, {} skipped\n", counts["PASS"],
                                          failed, counts["SKIP"] + steps.size() - done);
  write_durably(arguments.report, report + summary);
  fmt::print("The report is in {}\n{}", arguments.report, summary);
  return failed == 0 && counts["PASS"] > 0 ? kExitSuccess : kExitFailure;
}

}  // namespace genvk::tools
