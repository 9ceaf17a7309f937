// The steps of the self-test. Each is `genvk run` on one script, in a process of its own, so that a
// crash ends only that step.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/host/process.h"

namespace genvk::tools {

/// A script, and what the comments at its top say of it in lines such as "# Blames: the sampler".
struct Step {
  std::string path;
  std::string name;
  std::string subject;  ///< The first line of comment.
  /// The part of the GPU that is at fault if this step fails. Empty if the step uses many.
  std::string blames;
  /// The steps for the other parts that it uses. If one of them fails, this one blames nothing.
  std::vector<std::string> needs;
  bool is_probe =
      false;  ///< Whether it tries a form on which the sources of hardware facts differ.

  /// A timing step has pipelines named `short` and `long`, and the second does `work` more. The
  /// unit is "ns" for the time of each piece of work, and otherwise names the work per nanosecond.
  std::string measures;
  std::string unit;
  double work = 0;
};

/// Returns the installed steps in the order of their paths, which is from the simplest batch
/// upward. Given patterns, it keeps the steps whose name or folder one of them matches.
std::vector<Step> find_steps(const std::vector<std::string>& patterns);

/// A step hangs if it outlasts its time, or if the kernel resets the GPU or cancels its work.
enum class Outcome { Pass, Skip, Fail, Hang };

std::string_view name_of(Outcome outcome);

struct StepResult {
  Outcome outcome = Outcome::Skip;
  ProcessResult process;

  bool has_failed() const { return outcome == Outcome::Fail || outcome == Outcome::Hang; }
  /// Whether the GPU finished and was wrong, as opposed to a crash or a call that gave an error.
  bool has_wrong_values() const;
};

struct FinishedStep {
  const Step* step = nullptr;
  StepResult result;
};

/// Runs this program's other commands on the driver under test.
class StepRunner {
 public:
  /// `driver` is as the user gave it, and empty for genvk.
  StepRunner(std::string driver, std::chrono::seconds timeout);

  /// Returns the start of a command line: genvk, the subcommand, and the choice of driver.
  std::vector<std::string> command(const std::string& subcommand) const;
  /// Runs a command line, with one more word in GENVK_DEBUG if that is not empty.
  StepResult run(const std::vector<std::string>& command, const std::string& debug_word = "") const;
  StepResult run(const Step& step, const std::string& debug_word = "") const;

  std::chrono::seconds timeout() const { return timeout_; }

 private:
  std::string driver_;
  std::chrono::seconds timeout_;
};

/// Sets a variable of the environment for as long as it lives, and so for the processes started
/// then.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value);
  ~ScopedVariable();
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;

 private:
  const char* name_;
  std::optional<std::string> before_;
};

/// Returns a variable of the environment, or an empty string.
std::string variable(const char* name);

/// Splits text at any of the separators, and leaves out empty pieces.
std::vector<std::string> split(std::string_view text, std::string_view separators);

}  // namespace genvk::tools
