// The device layer's words of GENVK_DEBUG. The API's driver reads them, and passes them to Context.
#pragma once

#include "support/debug_words.h"

namespace genvk::device {

struct Options {
  /// Print the commands of each finished recording on standard error.
  bool print_batches = false;
  /// Drain the GPU after each dispatch, and wait for each submission.
  bool synchronous = false;
  /// Do not split a long job into several batches or walkers.
  bool unbroken = false;
};

inline Options read_options(DebugWords& words) {
  return {.print_batches = words.take("batch", "print each command buffer"),
          .synchronous = words.take("sync", "wait after each dispatch and submission"),
          .unbroken = words.take("unbroken", "do not split long work")};
}

}  // namespace genvk::device
