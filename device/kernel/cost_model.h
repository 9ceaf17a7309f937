// Predicts how long a dispatch of one kernel will run, so that the queue can split long jobs
// (queue/batch_splitter.h).
//
// The prediction starts from a static estimate, the nominal time. A wave is as many workgroups as
// the GPU holds at once, and fewer take about as long. So the nominal time of a dispatch is its
// waves, at least one, times the work of one invocation, which the compiler's formula gives
// (abi/work_formula.h).
//
// Measurements of whole batches then give a scale: measured time over nominal time. The scale may
// raise the prediction without limit. It lowers the conservative prediction only to many times what
// was measured, because the next dispatch may meet other data.
//
// For example, take a kernel with a data-dependent loop and a nominal time of 100 ms. If it is
// measured at 1 us, expected() becomes 1 us and conservative() about 4 ms. If it is measured at
// 300 ms, both become 300 ms.
#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

#include "abi/kernel.h"
#include "hardware/gpu.h"

namespace genvk::device {

using Duration = std::chrono::duration<double, std::nano>;

/// The queue's mutex guards the members that learn() changes.
class CostModel {
 public:
  CostModel(const hw::Gpu& gpu, const abi::Kernel& kernel);

  /// The work of one invocation, counted in additions. `arguments` must have at least
  /// argument_words() dwords, and `values` is working space.
  double work_for(std::span<const uint32_t> arguments, std::vector<abi::Interval>& values) const {
    return argument_words_ == 0 ? fixed_work_ : abi::evaluate_work(work_.terms, arguments, values);
  }
  /// How many leading dwords of the arguments the work depends on.
  uint32_t argument_words() const { return argument_words_; }

  /// Whether any loop's count is assumed, so that the nominal time bounds nothing.
  bool is_data_dependent() const { return work_.is_data_dependent; }

  /// The number of workgroups in a wave.
  uint64_t groups_per_wave() const { return groups_per_wave_; }
  /// The fewest workgroups that are worth sending in a batch of their own.
  uint64_t min_groups() const { return min_groups_; }

  Duration nominal_time(double work, uint64_t groups) const;
  /// The best guess at the real time of work with that nominal time.
  Duration expected(Duration nominal) const { return nominal * scale_; }
  /// The time to plan for. Before the first measurement it is `margin` times the nominal time.
  Duration conservative(Duration nominal, double margin = 1) const;

  /// Updates the scale from a batch that took `measured`. This kernel's work in the batch had the
  /// time `nominal`, and `expected` is the sum of expected() over all the batch's kernels.
  void learn(Duration nominal, Duration expected, Duration measured);

 private:
  abi::WorkEstimate work_;
  uint32_t argument_words_;
  /// The work of an invocation, if it depends on no argument.
  double fixed_work_ = 0;
  uint64_t groups_per_wave_ = 1;
  uint64_t min_groups_ = 1;
  /// The nominal time of one wave, for each unit of an invocation's work.
  Duration wave_time_per_work_;
  /// Measured time divided by nominal time.
  double scale_ = 1;
  bool is_measured_ = false;
};

}  // namespace genvk::device
