// Turns the timestamps of the timing steps into latencies and rates, and sets them beside those
// that the same steps give under the simulator's timing model. So no figure of the model is kept
// here.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/diagnosis/steps.h"

namespace genvk::tools {

/// Whether timestamps mean anything here. The simulator's follow the host unless it models time.
bool has_meaningful_timestamps();

/// Runs a timing step, and on a real GPU repeats it. The output holds that of every run.
StepResult run_timed(const StepRunner& runner, const Step& step);

/// Runs the timing steps that passed again on the simulated GPU with this PCI id, unless that is 0,
/// and returns the table of both figures. It is empty if there are no such steps.
std::string compare_with_model(const StepRunner& runner, const std::vector<FinishedStep>& finished,
                               uint32_t pci_id);

}  // namespace genvk::tools
