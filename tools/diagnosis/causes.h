// Names the likely cause of a failure, from which steps failed together and from their reruns.
#pragma once

#include <string>
#include <vector>

#include "tools/diagnosis/reruns.h"
#include "tools/diagnosis/steps.h"

namespace genvk::tools {

/// Returns the failed steps that no other failure explains, the most telling first.
std::vector<const FinishedStep*> find_suspects(const std::vector<FinishedStep>& finished);

/// Returns what follows "Likely cause: " for a suspect.
std::string likely_cause(const FinishedStep& suspect, const Reruns& reruns);

/// Whether the kernel ended the step for a reason that may have nothing to do with it.
bool was_interrupted(const StepResult& result);

}  // namespace genvk::tools
