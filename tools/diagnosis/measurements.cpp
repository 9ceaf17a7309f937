// Each figure is the difference between a long and a short dispatch of one kernel, which leaves out
// the cost of starting a dispatch and of cold caches.
#include "tools/diagnosis/measurements.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "support/text.h"
#include "tools/host/launch.h"

namespace genvk::tools {
namespace {

/// A real GPU shares its time with the desktop and changes its clock, so the best run counts.
constexpr size_t kRunsOnSilicon = 5;
constexpr double kNanosecondsPerMillisecond = 1e6;

/// Returns the least time that `genvk run` printed for the pipeline, in nanoseconds.
std::optional<double> best_time(const std::string& output, std::string_view pipeline) {
  const std::string mark = fmt::format(": {} took ", pipeline);
  std::optional<double> best;
  for (size_t at = output.find(mark); at != output.npos; at = output.find(mark, at + 1)) {
    const double time = std::atof(&output[at + mark.size()]) * kNanosecondsPerMillisecond;
    best = std::min(best.value_or(time), time);
  }
  return best;
}

std::optional<double> figure_of(const Step& step, const StepResult& result) {
  const std::optional<double> shorter = best_time(result.process.output, "short");
  const std::optional<double> longer = best_time(result.process.output, "long");
  if (result.outcome != Outcome::Pass || !shorter || !longer || *longer <= *shorter)
    return std::nullopt;
  const double time = *longer - *shorter;
  return step.unit == "ns" ? time / step.work : step.work / time;
}

/// Returns LD_PRELOAD without the simulator that this process may be running under.
std::string other_preloads() {
  std::string kept;
  for (const std::string& library : split(variable("LD_PRELOAD"), ": ")) {
    if (!library.ends_with("/libgensim.so")) kept += library + ":";
  }
  return kept;
}

std::optional<double> modelled_figure(const StepRunner& runner, const Step& step, uint32_t pci_id) {
  if (pci_id == 0) return std::nullopt;
  std::vector<std::string> command;
  try {
    command = {installed_path("bin/gensim"), "--gpu", fmt::format("{:#06x}", pci_id), "--timing",
               "--"};
  } catch (const DeviceError&) {
    return std::nullopt;  // The simulator is a package of its own, which may not be installed.
  }
  std::ranges::copy(runner.command("run"), std::back_inserter(command));
  command.push_back(step.path);
  const ScopedVariable preloads("LD_PRELOAD", other_preloads());
  return figure_of(step, runner.run(command));
}

std::string cell(std::optional<double> figure) {
  return figure ? fmt::format("{:.1f}", *figure) : "-";
}

}  // namespace

bool has_meaningful_timestamps() { return !is_simulated() || variable("GENSIM_TIMING") == "1"; }

StepResult run_timed(const StepRunner& runner, const Step& step) {
  StepResult all = runner.run(step);
  for (size_t i = 1; i < kRunsOnSilicon && !is_simulated() && all.outcome == Outcome::Pass; ++i) {
    StepResult next = runner.run(step);
    if (next.outcome != Outcome::Pass) return next;
    all.process.output += next.process.output;
    all.process.seconds += next.process.seconds;
  }
  return all;
}

std::string compare_with_model(const StepRunner& runner, const std::vector<FinishedStep>& finished,
                               uint32_t pci_id) {
  std::vector<TableRow> rows{{"Latency or rate", "Unit", "Measured", "Model", "Ratio"}};
  bool lacks_model = false;
  for (const auto& [step, result] : finished) {
    if (step->measures.empty() || result.outcome != Outcome::Pass) continue;
    const std::optional<double> measured = figure_of(*step, result);
    const std::optional<double> model = modelled_figure(runner, *step, pci_id);
    lacks_model |= !model;
    rows.push_back({step->measures, step->unit, cell(measured), cell(model),
                    measured && model ? fmt::format("{:.2f}", *measured / *model) : "-"});
  }
  if (rows.size() == 1) return "";
  return format_table(rows) +
         (lacks_model ? "The model's figures need gensim, and a GPU that it simulates.\n"
                      : "The model assumes a typical clock, so a ratio that all rows share is the "
                        "clock's.\n");
}

}  // namespace genvk::tools
