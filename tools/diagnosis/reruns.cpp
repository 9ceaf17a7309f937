// Reruns and captures a failed step.
#include "tools/diagnosis/reruns.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "codegen/compile.h"
#include "hardware/workaround_switches.h"
#include "support/files.h"
#include "tools/diagnosis/privacy.h"
#include "tools/host/launch.h"

namespace genvk::tools {
namespace {

/// Appends the word that flips each workaround, where that cannot hang the GPU.
void add_workaround_words(const hw::Workarounds& workarounds, std::vector<std::string>& words) {
  using enum hw::WorkaroundSwitch::Flag;
  for (const auto& [name, member, flags] : hw::kWorkaroundSwitches) {
    const bool is_on = workarounds.*member;
    if ((flags & (is_on ? kOnlyResults : kPortable)) != 0)
      words.push_back(fmt::format("{}-{}", is_on ? "without" : "with", name));
  }
}

/// Returns the words to try. Those that tell most come first, since the time may run out.
std::vector<std::string> words_to_try(const RerunPlan& plan) {
  std::vector<std::string> words{"", ""};
  if (!plan.has_debug_words) return words;
  words.insert(words.end(),
               {"check", "simd8", "simd16", "simd32", "sync", "unbroken", "bindless", "spill"});
  // The later passes are tried first, because they choose the forms of instructions.
  const std::vector<std::string_view> passes = codegen::optional_pass_names();
  for (size_t i = passes.size(); i-- > 0;) words.push_back(fmt::format("no-{}", passes[i]));
  if (plan.gpu != nullptr) add_workaround_words(plan.gpu->traits.workarounds, words);
  return words;
}

std::string line_of(std::string_view heading, std::vector<std::string> words) {
  if (words.empty()) return "";
  std::ranges::replace(words, std::string(), std::string("as it was"));
  return fmt::format("  {}: {}\n", heading, fmt::join(words, ", "));
}

}  // namespace

std::vector<std::string> Reruns::cures(std::string_view prefix) const {
  std::vector<std::string> words;
  for (const auto& [word, result] : done) {
    if (result.outcome == Outcome::Pass && word.starts_with(prefix)) words.push_back(word);
  }
  return words;
}

bool Reruns::is_intermittent() const { return std::ranges::count(cures(""), "") != 0; }

bool Reruns::has_hung() const {
  return std::ranges::any_of(
      done, [](const Rerun& each) { return each.result.outcome == Outcome::Hang; });
}

Reruns rerun(const StepRunner& runner, const Step& step, const RerunPlan& plan) {
  Reruns reruns;
  for (const std::string& word : words_to_try(plan)) {
    if (std::chrono::steady_clock::now() >= plan.deadline || reruns.is_intermittent() ||
        (plan.stops_at_a_hang && reruns.has_hung())) {
      reruns.untried.push_back(word);
      continue;
    }
    plan.announce(word);
    reruns.done.push_back({word, runner.run(step, word)});
  }
  return reruns;
}

std::string describe(const Reruns& reruns) {
  const auto words_with = [&](Outcome outcome) {
    std::vector<std::string> words;
    for (const auto& [word, result] : reruns.done) {
      if (result.outcome == outcome) words.push_back(word);
    }
    return words;
  };
  return line_of("passes", words_with(Outcome::Pass)) +
         line_of("fails", words_with(Outcome::Fail)) + line_of("hangs", words_with(Outcome::Hang)) +
         line_of("skipped", words_with(Outcome::Skip)) + line_of("not tried", reruns.untried);
}

void save_step(const StepRunner& runner, const FinishedStep& failed, uint32_t pci_id,
               const std::string& folder) {
  // An earlier run's captures must not be taken for this one's.
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  create_folder(folder);
  write_file(folder + "/script.amber", read_file(failed.step->path));
  write_file(folder + "/output.txt", anonymous(failed.result.process.output));
  if (pci_id == 0) return;
  const StepResult listing =
      runner.run({installed_path("bin/genvk"), "compile", "--gpu", fmt::format("{:#06x}", pci_id),
                  "--emit", "asm", failed.step->path});
  write_file(folder + "/assembly.txt", anonymous(listing.process.output));
}

StepResult capture_step(const StepRunner& runner, const Step& step, const std::string& folder) {
  std::vector<std::string> command = runner.command("exec");
  command.insert(command.end(), {"--capture", folder, "--capture-once", "--"});
  std::ranges::copy(runner.command("run"), std::back_inserter(command));
  // Our own timeout ends only `genvk exec`, so the program that it starts gets one too.
  command.insert(command.end(), {"--timeout", std::to_string(runner.timeout().count()), step.path});
  StepResult result = runner.run(command, "batch");
  write_file(folder + "/commands.txt", anonymous(result.process.output));
  return result;
}

}  // namespace genvk::tools
