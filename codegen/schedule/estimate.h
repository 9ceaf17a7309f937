// The compiler's estimate of how long a program runs, by which it compares SIMD widths.
#pragma once

#include <cstdint>

#include "codegen/machine/program.h"
#include "hardware/gpu.h"

namespace genvk::codegen {

/// What one thread asks of the GPU, in cycles. Loops and branches are weighed by guesses.
struct ThreadCost {
  uint32_t lanes = 0;
  /// From its start to its end, if it never waits for another thread's use of a unit.
  float alone = 0;
  /// The time that it keeps an arithmetic pipe busy, and its subslice's data port.
  float arithmetic = 0;
  float port = 0;
  /// The cache lines that it moves to and from buffers and images.
  float lines = 0;
  bool has_barrier = false;
};

/// The cost of a scheduled program. If `lanes` is twice or half the program's width, this predicts
/// the cost at that width, assuming that the registers suffice there.
ThreadCost estimate_thread(const Program& program, uint32_t lanes);

struct Workgroup {
  uint32_t invocations = 0;
  uint32_t shared_bytes = 0;
};

/// The cycles of a dispatch of a nominal size, which is the same at every width.
float estimate_dispatch(const ThreadCost& thread, Workgroup workgroup, const hw::Gpu& gpu);

}  // namespace genvk::codegen
