// Finds the self-test's scripts, reads their comments, and runs them.
#include "tools/diagnosis/steps.h"

#include <fnmatch.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "support/errors.h"
#include "support/files.h"
#include "support/text.h"
#include "tools/host/exit_status.h"
#include "tools/host/launch.h"

namespace genvk::tools {
namespace {

namespace fs = std::filesystem;

Step read_step(const fs::path& path) {
  Step step{.path = path, .name = path.stem()};
  step.is_probe = step.name.starts_with("probe_");
  const std::string text = read_text(path);
  for (const std::string& line : split(text.substr(0, text.find("\nSHADER")), "\n")) {
    if (!line.starts_with("# ")) continue;
    if (step.subject.empty()) step.subject = line.substr(2);
    auto [key, value] = split_at(line.substr(2), ':');
    value.erase(0, 1);
    if (key == "Blames") step.blames = value;
    if (key == "Needs") step.needs = split(value, " ");
    if (key == "Measures") step.measures = value;
    if (key == "Unit") step.unit = value;
    if (key == "Work") step.work = std::atof(value.c_str());
  }
  return step;
}

bool matches(const std::string& pattern, const fs::path& path) {
  return fnmatch(pattern.c_str(), path.stem().c_str(), 0) == 0 ||
         fnmatch(pattern.c_str(), path.parent_path().filename().c_str(), 0) == 0;
}

Outcome outcome_of(const ProcessResult& result) {
  if (result.timed_out) return Outcome::Hang;
  if (result.status == kExitSuccess) return Outcome::Pass;
  if (result.status == kExitSkipped) return Outcome::Skip;
  // The kernel ends most hangs long before our own time runs out, and the device is then lost.
  return result.output.find("VK_ERROR_DEVICE_LOST") != std::string::npos ? Outcome::Hang
                                                                         : Outcome::Fail;
}

/// Adds a word to the user's own GENVK_DEBUG. A width replaces theirs, since only one can hold.
std::string debug_words_with(const std::string& word) {
  std::string words;
  for (const std::string& each : split(variable("GENVK_DEBUG"), ", ")) {
    if (!each.starts_with("simd") || !word.starts_with("simd")) words += each + ",";
  }
  return words + word;
}

}  // namespace

std::vector<Step> find_steps(const std::vector<std::string>& patterns) {
  std::vector<fs::path> paths;
  for (const fs::path& file :
       fs::recursive_directory_iterator(installed_path("share/genvk/selftest"))) {
    if (file.extension() == ".amber") paths.push_back(file);
  }
  if (paths.empty()) throw DeviceError("share/genvk/selftest has no scripts; install genvk again");
  std::ranges::sort(paths);
  for (const std::string& pattern : patterns) {
    if (std::ranges::none_of(paths, [&](const fs::path& path) { return matches(pattern, path); })) {
      throw InputError({"--only " + printable(pattern)},
                       "no step or folder of steps has that name");
    }
  }

  std::vector<Step> steps;
  for (const fs::path& path : paths) {
    const auto is_chosen = [&](const std::string& pattern) { return matches(pattern, path); };
    if (patterns.empty() || std::ranges::any_of(patterns, is_chosen))
      steps.push_back(read_step(path));
  }
  return steps;
}

std::string_view name_of(Outcome outcome) {
  constexpr std::string_view kNames[] = {"PASS", "SKIP", "FAIL", "HANG"};
  return kNames[static_cast<size_t>(outcome)];
}

bool StepResult::has_wrong_values() const {
  return outcome == Outcome::Fail && process.output.find(", actual ") != std::string::npos;
}

StepRunner::StepRunner(std::string driver, std::chrono::seconds timeout)
    : driver_(std::move(driver)), timeout_(timeout) {
  // A driver is always named, because `genvk run` would otherwise fall back to the simulator, and
  // pass there, once a step had made the kernel give up on the GPU.
  if (driver_.empty()) driver_ = installed_path("share/genvk/genvk_icd.json");
}

std::vector<std::string> StepRunner::command(const std::string& subcommand) const {
  return {installed_path("bin/genvk"), subcommand, "--driver", driver_};
}

StepResult StepRunner::run(const std::vector<std::string>& command,
                           const std::string& debug_word) const {
  const ScopedVariable debug("GENVK_DEBUG", debug_words_with(debug_word));
  ProcessResult process = run_process(command, timeout_);
  return {outcome_of(process), std::move(process)};
}

StepResult StepRunner::run(const Step& step, const std::string& debug_word) const {
  std::vector<std::string> words = command("run");
  words.push_back(step.path);
  return run(words, debug_word);
}

ScopedVariable::ScopedVariable(const char* name, const std::string& value) : name_(name) {
  if (const char* before = std::getenv(name)) before_ = before;
  setenv(name, value.c_str(), 1);
}

ScopedVariable::~ScopedVariable() {
  if (before_) {
    setenv(name_, before_->c_str(), 1);
  } else {
    unsetenv(name_);
  }
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (size_t start = text.find_first_not_of(separators); start != text.npos;) {
    const size_t end = text.find_first_of(separators, start);
    pieces.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return pieces;
}

}  // namespace genvk::tools
