// The rules that lead from failures to a cause. A step of 2_parts uses one part of the GPU and
// names the others that it needs, so the part at fault is the one whose step fails while those
// pass.
#include "tools/diagnosis/causes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "support/text.h"
#include "tools/host/exit_status.h"

namespace genvk::tools {
namespace {

struct FirstStep {
  std::string_view name;
  std::string_view blames;
  bool is_needed_by_all = true;
};

/// Each of these adds one thing to the step before it. The last three use several parts at once,
/// so the steps of 2_parts speak before them.
constexpr FirstStep kFirstSteps[] = {
    {"01_batch", "the command streamer, or the commands that start a batch"},
    {"02_thread", "the dispatch and the end of threads"},
    {"03_store", "the data port's stores, or the flush that shows them to the CPU"},
    {"04_load", "the data port's loads, or the simplest integer arithmetic"},
    {"05_push_constants", "the delivery of constants to threads"},
    {"06_lanes", "the mask of a thread's lanes"},
    {"07_workgroups", "the dispatch of many workgroups"},
    {"08_branches", "the branch unit"},
    {"09_barrier", "barriers or shared memory", false},
    {"10_atomics", "the data port's atomics", false},
    {"11_scratch", "scratch space", false},
};

/// The words that change the driver and not the compiler, and what each takes out of play.
constexpr std::pair<std::string_view, std::string_view> kDriverWords[] = {
    {"sync", "the driver's stalls and flushes between dispatches"},
    {"unbroken", "the splitting or the preemption of long work"},
    {"bindless", "the driver's binding tables"},
};

/// Of failed steps that blame no part, only so many are looked into.
constexpr size_t kMaxUnexplained = 3;
/// A shell reports a process that a signal ended with a status above this.
constexpr int kSignalStatus = 128;

std::string_view blame_of(const Step& step) {
  const FirstStep* first = find_named(kFirstSteps, step.name);
  return first ? first->blames : step.blames;
}

std::vector<const FinishedStep*> unexplained_among(const std::vector<const FinishedStep*>& failed) {
  for (const FinishedStep* each : failed) {
    const FirstStep* first = find_named(kFirstSteps, each->step->name);
    if (first && first->is_needed_by_all) return {each};
  }

  const auto has_failed = [&](const std::string& name) {
    return std::ranges::any_of(failed,
                               [&](const FinishedStep* each) { return each->step->name == name; });
  };
  std::vector<const FinishedStep*> suspects;
  std::vector<const FinishedStep*> others;
  bool has_faulty_part = false;
  for (const FinishedStep* each : failed) {
    const Step& step = *each->step;
    if (step.blames.empty()) {
      if (others.size() < kMaxUnexplained) others.push_back(each);
    } else if (std::ranges::none_of(step.needs, has_failed)) {
      suspects.push_back(each);
      has_faulty_part |= !step.is_probe;
    }
  }
  // A faulty part explains the failures of whole kernels, but the rare form of a probe does not.
  if (!has_faulty_part) suspects.insert(suspects.begin(), others.begin(), others.end());
  return suspects;
}

/// Returns the cause if the step failed before the GPU could be right or wrong, or else nothing.
std::string cause_outside_the_gpu(const StepResult& result) {
  if (was_interrupted(result)) {
    return "something outside the test, such as a suspend or another program that hung the GPU";
  }
  if (result.outcome == Outcome::Hang || result.has_wrong_values()) return "";
  if (result.process.status > kSignalStatus)
    return "a crash of the driver or its compiler, on the CPU";
  if (result.process.status == kExitBadInput)
    return "the installation, since a script cannot be loaded";
  return "the driver or its compiler, which gave the error that is shown below";
}

/// Whether the compiler's verifiers refused a shader that otherwise runs and is wrong.
bool fails_verification(const Reruns& reruns) {
  return std::ranges::any_of(reruns.done, [](const Rerun& each) {
    return each.word == "check" && each.result.outcome == Outcome::Fail &&
           each.result.process.output.find("vkCreateComputePipelines") != std::string::npos;
  });
}

/// Lists the words with this prefix under which the step passed, without the prefix.
std::string cures_after(std::string_view prefix, const Reruns& reruns) {
  std::vector<std::string> words = reruns.cures(prefix);
  for (std::string& word : words) word.erase(0, prefix.size());
  return fmt::format("{}", fmt::join(words, " or "));
}

std::string cause_from_reruns(std::string_view blame, const Reruns& reruns) {
  const std::string_view part = blame.empty() ? "the GPU" : blame;
  if (reruns.is_intermittent()) {
    return fmt::format("a race or an unsteady fault in {}, since the step also passes at times",
                       part);
  }
  if (fails_verification(reruns)) return "the compiler, whose own checks find a fault in its code";
  for (const auto& [word, cause] : kDriverWords) {
    if (!reruns.cures(word).empty()) return std::string(cause);
  }
  // A pass can hide an erratum by chance, so a workaround that cures the step says more.
  if (const std::string added = cures_after("with-", reruns); !added.empty())
    return fmt::format("an erratum that this GPU was not known to have, {}", added);
  if (const std::string dropped = cures_after("without-", reruns); !dropped.empty())
    return fmt::format("the driver's workaround {}", dropped);
  if (const std::string passes = cures_after("no-", reruns); !passes.empty()) {
    return fmt::format("the compiler's pass {}, or a fault in {} that only its code meets", passes,
                       part);
  }
  if (!blame.empty()) return std::string(blame);
  if (!reruns.cures("simd").empty()) return "instructions of one SIMD width";
  if (!reruns.cures("spill").empty()) return "the compiler's use of registers";
  return "";
}

}  // namespace

std::vector<const FinishedStep*> find_suspects(const std::vector<FinishedStep>& finished) {
  std::vector<const FinishedStep*> failed;
  for (const FinishedStep& each : finished) {
    if (each.result.has_failed()) failed.push_back(&each);
  }
  std::vector<const FinishedStep*> suspects = unexplained_among(failed);
  // A hang matters most to the user, so the first is always looked into.
  const auto hung = std::ranges::find_if(
      failed, [](const FinishedStep* each) { return each->result.outcome == Outcome::Hang; });
  if (hung != failed.end() && std::ranges::count(suspects, *hung) == 0) suspects.push_back(*hung);
  return suspects;
}

std::string likely_cause(const FinishedStep& suspect, const Reruns& reruns) {
  const Step& step = *suspect.step;
  std::string cause = cause_outside_the_gpu(suspect.result);
  if (cause.empty()) cause = cause_from_reruns(blame_of(step), reruns);
  std::string text =
      fmt::format("{}.\n  The step {} {}", cause.empty() ? "not found" : cause, step.name,
                  suspect.result.outcome == Outcome::Hang ? "hangs" : "fails");
  if (const auto cures = reruns.cures(""); !cures.empty() && !reruns.is_intermittent()) {
    text += fmt::format(", but passes with GENVK_DEBUG={}", fmt::join(cures, " or "));
  }
  return fmt::format("{}. It tests this: {}", text, step.subject);
}

bool was_interrupted(const StepResult& result) {
  // These are the words of the driver's messages on lost work. A reset for which the kernel blames
  // our batch counts as our hang, though another program may have caused that too.
  const std::string& output = result.process.output;
  return result.outcome == Outcome::Hang &&
         (output.find("under our work") != output.npos || output.find("suspend") != output.npos);
}

}  // namespace genvk::tools
