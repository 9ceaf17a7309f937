// The device layer's words of GENVK_DEBUG. The API's driver reads them, and passes them to Context.
#pragma once

#include <vector>

#include "hardware/workarounds.h"
#include "support/debug_words.h"

namespace genvk::device {

struct WorkaroundChoice {
  bool hw::Workarounds::* workaround;
  bool is_on;
};

struct Options {
  /// Print the commands of each finished recording on standard error.
  bool print_batches = false;
  /// Drain the GPU after each dispatch, and wait for each submission.
  bool synchronous = false;
  /// Do not split a long job into several batches or walkers.
  bool unbroken = false;
  /// These replace what the GPU's family says, for the compiler too. find_nodes applies them.
  std::vector<WorkaroundChoice> workarounds;
};

Options read_options(DebugWords& words);

}  // namespace genvk::device
