// Chooses the verdict. Only a whole run on a real GPU, with no failure, can call that GPU safe.
#include "tools/diagnosis/verdict.h"

#include <fmt/format.h>

#include "tools/diagnosis/causes.h"

namespace genvk::tools {
namespace {

enum class Safety { Safe, Unknown, Unsafe };

struct Judgement {
  Safety safety;
  std::string reason;
};

std::string steps(size_t count) { return fmt::format("{} step{}", count, count == 1 ? "" : "s"); }

Judgement judge(const std::vector<FinishedStep>& finished, const Circumstances& circumstances) {
  size_t passed = 0;
  size_t wrong = 0;
  size_t wrong_probes = 0;
  size_t broken = 0;
  for (const auto& [step, result] : finished) {
    if (result.outcome == Outcome::Hang && !was_interrupted(result)) {
      return {
          Safety::Unsafe,
          fmt::format("It hung in the step {}, and a hang can freeze the machine.", step->name)};
    }
    passed += result.outcome == Outcome::Pass;
    wrong += result.has_wrong_values();
    wrong_probes += result.has_wrong_values() && step->is_probe;
    broken += result.has_failed() && !result.has_wrong_values();
  }

  if (wrong != 0) {
    return {
        Safety::Unsafe,
        fmt::format(
            "It gave wrong results in {}.{}", steps(wrong),
            wrong == wrong_probes
                ? " Only probes of rare cases were wrong, so programs without those cases may work."
                : "")};
  }
  if (broken != 0)
    return {Safety::Unknown, fmt::format("{} could not be run to the end.", steps(broken))};
  if (!circumstances.running.empty()) return {Safety::Unknown, "The test did not finish."};
  if (passed == 0) return {Safety::Unknown, "No step could be run."};
  if (circumstances.is_partial) {
    return {Safety::Unknown,
            fmt::format("{} passed, but the others were left out.", steps(passed))};
  }
  return {Safety::Safe, fmt::format("{} passed, and none failed.", steps(passed))};
}

}  // namespace

std::string verdict(const std::vector<FinishedStep>& finished, const Circumstances& circumstances) {
  const auto [safety, reason] = judge(finished, circumstances);
  const std::string_view driver = circumstances.is_our_driver ? "genvk" : "the chosen driver";
  std::string text;
  if (circumstances.is_simulated) {
    text = "This GPU is simulated, so the report proves nothing about silicon.";
  } else if (safety == Safety::Safe) {
    text = fmt::format("This GPU is safe to use with {}, as far as this test can tell.", driver);
  } else if (safety == Safety::Unsafe) {
    text = fmt::format("This GPU is NOT safe to use with {}.", driver);
  } else {
    text = fmt::format("It is not known whether this GPU is safe to use with {}.", driver);
  }
  text += fmt::format("\n{}\n", reason);
  if (circumstances.running.empty()) return text;
  return text + fmt::format("If the machine froze, {} did it, and the GPU is NOT safe to use.\n",
                            circumstances.running);
}

}  // namespace genvk::tools
