// Runs the self-test's steps, then the reruns and captures of those that failed, and then the
// timing model. The report is synced to disk before each use of the GPU, so after one has frozen
// the machine the report names it.
#include "tools/commands/selftest.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "support/errors.h"
#include "support/files.h"
#include "support/text.h"
#include "tools/commands/devices.h"
#include "tools/diagnosis/causes.h"
#include "tools/diagnosis/measurements.h"
#include "tools/diagnosis/privacy.h"
#include "tools/diagnosis/verdict.h"
#include "tools/host/exit_status.h"

namespace genvk::tools {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

struct Machine {
  std::string description;
  uint32_t pci_id = 0;  ///< 0 unless the GPU is one that genvk knows.
  bool has_our_driver = false;
};

Machine survey(const Instance& instance) {
  constexpr uint32_t kIntel = 0x8086;
  utsname system{};
  uname(&system);
  std::string text = fmt::format("{} {} {}\n{}", system.sysname, system.release, system.machine,
                                 describe_devices(instance));
  if (const std::string words = variable("GENVK_DEBUG"); !words.empty()) {
    text += fmt::format("GENVK_DEBUG={}\n", printable(words));
  }
  const VkPhysicalDeviceProperties& device = instance.devices()[0].properties;
  return {fmt::format("genvk {} selftest\n{}\n", GENVK_VERSION, anonymous(text)),
          device.vendorID == kIntel && hw::find_gpu(device.deviceID) ? device.deviceID : 0,
          std::string_view(device.deviceName).ends_with("(genvk)")};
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

/// Replaces the last line of a terminal.
void show_status(const std::string& text) {
  std::fflush(stdout);
  if (isatty(STDERR_FILENO)) fmt::print(stderr, "\r\033[K{}", text);
}

/// Returns the start of a process's output, indented, and its status.
std::string excerpt(const ProcessResult& process) {
  constexpr size_t kMaxLines = 20;
  const std::vector<std::string> lines = split(anonymous(process.output), "\n");
  std::string text;
  for (size_t i = 0; i < std::min(lines.size(), kMaxLines); ++i) text += "  " + lines[i] + "\n";
  if (lines.size() > kMaxLines)
    text += fmt::format("  and {} more lines\n", lines.size() - kMaxLines);
  return text + fmt::format("  exit status {}\n", process.status);
}

class Selftest {
 public:
  Selftest(const SelftestArguments& arguments, std::vector<Step> steps, Machine machine)
      : arguments_(arguments),
        steps_(std::move(steps)),
        machine_(std::move(machine)),
        runner_(arguments.target.driver, std::chrono::seconds(arguments.timeout_seconds)) {}

  int run();

 private:
  void run_step(const Step& step);
  void look_into(const FinishedStep& suspect, Clock::time_point deadline);
  void save_capture(const FinishedStep& suspect);
  void announce(const std::string& activity);
  std::string conclusion(const std::string& running) const;
  size_t count(Outcome outcome) const;
  /// A second hang may be the one that the kernel cannot recover from.
  bool may_use_gpu() const { return !has_hung_ || arguments_.keep_going; }

  const SelftestArguments& arguments_;
  const std::vector<Step> steps_;
  const Machine machine_;
  const StepRunner runner_;
  std::vector<FinishedStep> finished_;
  bool has_hung_ = false;
  std::string causes_;  ///< The lines below the verdict.
  std::string log_;     ///< The lines below the machine's description.
};

int Selftest::run() {
  fmt::print("{}", machine_.description);
  for (const Step& step : steps_) {
    if (may_use_gpu()) run_step(step);
  }

  const std::vector<const FinishedStep*> suspects = find_suspects(finished_);
  const Clock::time_point end = Clock::now() + std::chrono::seconds(arguments_.rerun_seconds);
  for (size_t i = 0; i < suspects.size(); ++i) {
    // Each suspect gets an equal share of the time that is left.
    const Clock::time_point now = Clock::now();
    look_into(*suspects[i], now + (end - now) / static_cast<int>(suspects.size() - i));
  }
  if (!may_use_gpu()) {
    causes_ +=
        "The test stopped using the GPU after the hang. To learn more, save your work and add "
        "--keep-going.\n";
  }

  const size_t passed = count(Outcome::Pass);
  const size_t failed = count(Outcome::Fail) + count(Outcome::Hang);
  const std::string summary = fmt::format("{} passed, {} failed, {} skipped\n", passed, failed,
                                          steps_.size() - passed - failed);
  const std::string report = conclusion("") + machine_.description + log_ + "\n";
  // The model runs on the CPU alone, so the report is whole before it starts.
  write_durably(arguments_.report, report + summary);
  show_status("Running the timing model");
  const std::string figures = compare_with_model(runner_, finished_, machine_.pci_id);
  if (!figures.empty()) write_durably(arguments_.report, report + figures + "\n" + summary);
  show_status("");
  fmt::print("{}\n{}The report is in {}\n{}", figures, conclusion(""), arguments_.report, summary);
  return failed == 0 && passed > 0 ? kExitSuccess : kExitFailure;
}

void Selftest::run_step(const Step& step) {
  const bool is_timed = !step.measures.empty();
  if (is_timed && !has_meaningful_timestamps()) {
    log_ += fmt::format("SKIP {} (the simulator needs --timing)\n", step.name);
    return;
  }
  announce(step.name);
  finished_.push_back({&step, is_timed ? run_timed(runner_, step) : runner_.run(step)});
  const StepResult& result = finished_.back().result;
  has_hung_ |= result.outcome == Outcome::Hang;

  const std::string line =
      fmt::format("{} {} ({:.2f} s)\n", name_of(result.outcome), step.name, result.process.seconds);
  log_ += result.outcome == Outcome::Pass ? line : line + excerpt(result.process);
  show_status("");
  if (!isatty(STDERR_FILENO) || result.has_failed()) fmt::print("{}", line);
}

void Selftest::look_into(const FinishedStep& suspect, Clock::time_point deadline) {
  const std::string& name = suspect.step->name;
  // What is known so far goes into the report first, since a rerun may freeze the machine.
  const std::string earlier_causes = causes_;
  causes_ += fmt::format("Likely cause: {}\n", likely_cause(suspect, {}));
  log_ += fmt::format("\nLooking into {}:\n", name);
  save_capture(suspect);
  if (!may_use_gpu()) return;

  const auto announce_word = [&](const std::string& word) {
    announce(fmt::format("a rerun of {}{}{}", name, word.empty() ? "" : " with ", word));
  };
  const Reruns reruns = rerun(runner_, *suspect.step,
                              {deadline, machine_.has_our_driver, hw::find_gpu(machine_.pci_id),
                               !arguments_.keep_going, announce_word});
  has_hung_ |= reruns.has_hung();
  causes_ = earlier_causes + fmt::format("Likely cause: {}\n", likely_cause(suspect, reruns));
  log_ += describe(reruns);
  for (const auto& [word, result] : reruns.done) {
    if (word == "check" && result.has_failed() && !result.has_wrong_values())
      log_ += excerpt(result.process);
  }
}

void Selftest::save_capture(const FinishedStep& suspect) {
  // A report that goes to a pipe or a device has nothing beside it.
  if (!fs::is_regular_file(arguments_.report)) return;
  const std::string captures = stem_of(arguments_.report) + "-captures";
  const std::string folder =
      fs::absolute(arguments_.report).parent_path() / captures / suspect.step->name;
  try {
    save_step(runner_, suspect, machine_.has_our_driver ? machine_.pci_id : 0, folder);
    log_ += fmt::format("  saved beside this report, in {}/{}\n", anonymous(captures),
                        suspect.step->name);
    if (!may_use_gpu()) return;
    announce("the capture of " + suspect.step->name);
    has_hung_ |= capture_step(runner_, *suspect.step, folder).outcome == Outcome::Hang;
  } catch (const InputError& error) {
    log_ += fmt::format("  not saved: {}\n", anonymous(error.what()));
  }
}

void Selftest::announce(const std::string& activity) {
  constexpr size_t kWidth = 30;
  write_durably(arguments_.report,
                fmt::format("{}{}{}STARTED {}, and did not finish\n", conclusion(activity),
                            machine_.description, log_, activity));
  show_status(fmt::format("[{:<{}}] {}/{} {}",
                          std::string(finished_.size() * kWidth / steps_.size(), '#'), kWidth,
                          finished_.size(), steps_.size(), activity));
}

std::string Selftest::conclusion(const std::string& running) const {
  return verdict(finished_,
                 {is_simulated(), machine_.has_our_driver, !arguments_.only.empty(), running}) +
         causes_ + "\n";
}

size_t Selftest::count(Outcome outcome) const {
  return std::ranges::count_if(
      finished_, [&](const FinishedStep& each) { return each.result.outcome == outcome; });
}

}  // namespace

int selftest_command(const SelftestArguments& arguments) {
  std::vector<Step> steps = find_steps(arguments.only);
  // The instance is gone before the first step starts.
  Machine machine = survey(*open_target(arguments.target));
  return Selftest(arguments, std::move(steps), std::move(machine)).run();
}

}  // namespace genvk::tools
