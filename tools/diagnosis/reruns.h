// Runs a failed step again under each switch of GENVK_DEBUG, and saves what a developer needs to
// look into it.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "hardware/gpu.h"
#include "tools/diagnosis/steps.h"

namespace genvk::tools {

struct Rerun {
  std::string word;  ///< Of GENVK_DEBUG. Empty for a plain repetition.
  StepResult result;
};

struct Reruns {
  std::vector<Rerun> done;
  std::vector<std::string> untried;  ///< The words that the time, or a hang, left no room for.

  /// Returns the words with this prefix under which the step passed.
  std::vector<std::string> cures(std::string_view prefix) const;
  /// Whether a plain repetition passed, so that a pass under some word means nothing.
  bool is_intermittent() const;
  bool has_hung() const;
};

struct RerunPlan {
  std::chrono::steady_clock::time_point deadline;  ///< No rerun starts after it.
  bool has_debug_words = true;                     ///< Other drivers ignore GENVK_DEBUG.
  const hw::Gpu* gpu = nullptr;                    ///< Null if its workarounds are not known.
  bool stops_at_a_hang = true;
  /// This is called before each rerun, with its word.
  std::function<void(const std::string&)> announce;
};

Reruns rerun(const StepRunner& runner, const Step& step, const RerunPlan& plan);

/// Lists the words by their outcome, in a few lines.
std::string describe(const Reruns& reruns);

/// Replaces `folder` with one that holds the step's script, its output, and its machine code for
/// the GPU with this PCI id, unless that is 0. This does not use the GPU.
void save_step(const StepRunner& runner, const FinishedStep& failed, uint32_t pci_id,
               const std::string& folder);

/// Runs the step under the capture layer. That adds its commands to `folder`, and the first
/// dispatch of each kernel as a script that expects what this GPU computed.
StepResult capture_step(const StepRunner& runner, const Step& step, const std::string& folder);

}  // namespace genvk::tools
