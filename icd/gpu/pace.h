// How long a kernel's workgroups take: a static estimate, scaled by what was measured.
//
// A wave is as many workgroups as the GPU holds at once. Fewer take about as long, so the nominal
// time of a dispatch is its waves, at least one, times the work of an invocation.
//
// A measurement may raise the estimate without limit. But the next dispatch may find other data, so
// a measurement lowers it only to many times what was measured.
#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include "codegen/compile.h"

namespace genvk::icd {

using Duration = std::chrono::duration<double, std::nano>;

/// The queue's mutex guards what measurements change.
class Pace {
 public:
  Pace(const hw::Gpu& gpu, const codegen::Kernel& kernel);

  /// The work of one invocation. `arguments` must have argument_words() dwords.
  double work_for(std::span<const uint32_t> arguments, std::vector<ir::Interval>& values) const {
    return argument_words_ == 0 ? fixed_work_ : ir::evaluate_work(work_.terms, arguments, values);
  }
  uint32_t argument_words() const { return argument_words_; }

  uint64_t wave() const { return wave_; }
  /// The fewest workgroups that are worth sending alone.
  uint64_t fewest_groups() const { return fewest_groups_; }

  Duration nominal_time(double work, uint64_t groups) const;
  /// The best guess for work of that nominal time.
  Duration expected(Duration nominal) const { return nominal * scale_; }
  /// What to plan for. Until a measurement says otherwise, it is `margin` times the nominal time.
  Duration cautious(Duration nominal, double margin = 1) const;

  /// Learns from a batch that took `measured` where `expected` was the sum of all its guesses, and
  /// in which this kernel had work of `nominal` time.
  void learn(Duration nominal, Duration expected, Duration measured);

 private:
  ir::WorkEstimate work_;
  uint32_t argument_words_;
  double fixed_work_ = 0;
  uint64_t wave_ = 1;
  uint64_t fewest_groups_ = 1;
  /// The time of a wave for each unit of work.
  Duration wave_step_;
  /// Measured over nominal time.
  double scale_ = 1;
  bool is_measured_ = false;
};

}  // namespace genvk::icd
